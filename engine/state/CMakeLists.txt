# The tables of working state, one class for each, and the store that holds them beside the log.
interlock_library(USES engine/cache engine/ledgers approvals/grants approvals/notify approvals/people approvals/stops
  sandbox/interface)
