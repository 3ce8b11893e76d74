# Starts, recovers and stops the engine, and owns its parts.
interlock_library(USES sandbox/runners engine/agents engine/operator engine/services)
