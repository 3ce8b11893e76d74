# The path of a call, from judgement to outcome.
interlock_library(USES rules/gather audit/write approvals/stops sandbox/interface engine engine/agents engine/consent
  engine/sessions)
