# Commands that read, verify, export and back up the log.
interlock_library(USES audit/backup review/verify cli/queue cli/review)
