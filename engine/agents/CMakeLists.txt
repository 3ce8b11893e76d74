# Agents, with their secrets and storage.
interlock_library(USES rules/load audit/write approvals/grants approvals/people sandbox/pool sandbox/storage engine
  engine/call engine/consent engine/journal engine/retention engine/sessions)
