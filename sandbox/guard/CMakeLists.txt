# Disarms what a command writes that would take effect on the host, and reads what git's own files say.
interlock_library(USES sandbox/tree)
