# Shows an operator what a session has changed, and takes that back.
interlock_library(USES sandbox/undo engine/commands engine/operator)
