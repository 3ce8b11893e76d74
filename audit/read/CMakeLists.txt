# Reads a log without changing it.
interlock_library(USES audit/store)
