# What a session's records and memory mean for its next call.
interlock_library(USES rules/evaluate rules/gather engine/state)
