# TODO: say what this folder is for.
interlock_library(USES rules/load engine/state)
