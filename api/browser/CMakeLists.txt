# The console in front of the daemon.
interlock_library(USES api/operator)
