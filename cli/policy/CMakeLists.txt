# Commands that check, test, preview and replay a policy.
interlock_library(USES review/replay setup/preview cli)
