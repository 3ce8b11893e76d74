# The table of stopped agents and sessions.
interlock_library(USES base/crypto base/os)
