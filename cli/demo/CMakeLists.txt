# The demo command.
interlock_library(USES cli/undo audit/backup cli)
