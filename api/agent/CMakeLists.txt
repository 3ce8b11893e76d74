# The methods of the agents' socket, and admission to it.
interlock_library(USES net/rpc engine/confined engine/handoffs)
