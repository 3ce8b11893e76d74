# Judges the tool calls of an agent that runs inside a sandbox.
interlock_library(USES engine/commands)
