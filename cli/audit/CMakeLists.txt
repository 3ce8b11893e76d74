# Commands that read, verify, export and back up the log, and change its keys.
interlock_library(USES audit/backup cli/queue)
