# Runs allowed commands in sandboxes.
interlock_library(USES rules/evaluate rules/gather rules/policy sandbox/pool engine engine/agents engine/call
  engine/consent engine/sessions)
