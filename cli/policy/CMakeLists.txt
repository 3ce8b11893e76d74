# Commands that check, test and replay a policy.
interlock_library(USES rules/scenarios cli)
