# Runs scenario files against a policy.
interlock_library(USES rules/evaluate rules/gather rules/policy)
