# The table of a reviewer's tasks, by which the command line and the daemon plan and run them.
interlock_library(USES approvals/people review/bundle review/export review/query review/report)
