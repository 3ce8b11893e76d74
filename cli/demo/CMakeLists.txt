# The demo command.
interlock_library(USES audit/backup cli)
