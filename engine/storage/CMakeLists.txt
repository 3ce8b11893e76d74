# TODO: say what this folder is for.
interlock_library(USES sandbox/pool sandbox/storage engine/context engine/journal engine/sessions)
