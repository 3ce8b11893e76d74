# Agents, with their secrets and storage.
interlock_library(USES engine/commands engine/retention)
