# Erases payloads, and keeps legal holds.
interlock_library(USES audit/index audit/write approvals/people engine engine/agents engine/call engine/consent
  engine/journal engine/sessions)
