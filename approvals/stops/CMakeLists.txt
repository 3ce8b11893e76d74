# The table of stopped agents and sessions.
interlock_library(USES base/sqlite)
