# The demo command.
interlock_library(USES audit/verify cli)
