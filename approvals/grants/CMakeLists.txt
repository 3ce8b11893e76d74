# The table of standing approvals.
interlock_library(USES approvals/requests)
