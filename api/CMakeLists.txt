# The agent's socket methods, and who is admitted to which.
interlock_library(USES net/rpc engine/operator review console)
