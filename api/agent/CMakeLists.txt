# TODO: say what this folder is for.
interlock_library(USES net/rpc engine/commands)
