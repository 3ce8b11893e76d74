# Guards a workspace, and tracks what a command changed in it.
interlock_library(USES sandbox/interface)
