# Erases payloads, and keeps legal holds.
interlock_library(USES audit/index engine/tools)
