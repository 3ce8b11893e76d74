# Loads and checks a policy.
interlock_library(USES model/settings rules/evaluate rules/gather rules/match rules/shell/descriptions)
