# Appends records to the log, durably.
interlock_library(USES audit/read)
