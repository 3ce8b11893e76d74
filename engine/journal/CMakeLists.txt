# Commits records and state together, and retries what failed.
interlock_library(USES net/loop audit/write engine/consent engine/services)
