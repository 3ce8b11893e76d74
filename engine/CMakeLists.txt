# Starts, recovers and stops the engine, and owns its parts.
interlock_library(USES rules/evaluate audit/write approvals/grants approvals/people sandbox/pool sandbox/runners
  engine/agents engine/call engine/commands engine/consent engine/journal engine/retention engine/services
  engine/sessions)
