# Creates, changes and deletes named agents.
interlock_library(USES engine/commands engine/retention)
