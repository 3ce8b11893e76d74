# Works out what an undo would do to a workspace, and does it.
interlock_library(USES sandbox/guard sandbox/warden)
