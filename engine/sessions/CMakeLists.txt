# What a session's records and memory mean for its next call.
interlock_library(USES rules/gather engine/state)
