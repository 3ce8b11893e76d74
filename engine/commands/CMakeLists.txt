# Runs allowed commands in sandboxes.
interlock_library(USES rules/evaluate sandbox/pool engine engine/agents engine/call engine/consent engine/sessions)
