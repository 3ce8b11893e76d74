# Walks and filters the log for the folders below.
interlock_library(USES base/calendar rules/gather audit/search audit/write approvals/people)
