# Runs allowed commands in sandboxes.
interlock_library(USES engine/call)
