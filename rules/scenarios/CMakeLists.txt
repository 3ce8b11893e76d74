# Runs scenario files against a policy.
interlock_library(USES rules/load)
