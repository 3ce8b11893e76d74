# Commands for approvals, approvers and the console.
interlock_library(USES approvals/stops cli/queue cli/review)
