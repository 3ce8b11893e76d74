# Reads a policy's text and packs into a Policy, and checks its examples.
interlock_library(USES model/people rules/evaluate)
