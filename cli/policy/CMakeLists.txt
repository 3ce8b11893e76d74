# Commands that check, test and replay a policy.
interlock_library(USES review/replay cli)
