# TODO: say what this folder is for.
interlock_library(USES rules/policy audit/write approvals/grants approvals/notify approvals/people approvals/stops
  sandbox/interface)
