# The operator's socket methods.
interlock_library(USES net/rpc engine/agents engine/operator engine/services review/query console)
