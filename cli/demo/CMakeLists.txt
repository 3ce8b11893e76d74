# The demo command.
interlock_library(USES cli)
