# Commands for requests, grants, stops, approvers and the console.
interlock_library(USES approvals/stops cli/queue)
