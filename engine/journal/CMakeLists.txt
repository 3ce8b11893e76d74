# Commits records and state together, and retries what failed.
interlock_library(USES engine/state)
