# TODO: say what this folder is for.
interlock_library(USES engine api/agent api/browser)
