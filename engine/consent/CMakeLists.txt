# Holds calls, counts votes and applies grants.
interlock_library(USES net/loop rules/evaluate audit/write approvals/grants approvals/people engine/agents engine/call
  engine/sessions)
