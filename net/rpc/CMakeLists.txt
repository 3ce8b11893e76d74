# The JSON-RPC server.
interlock_library(USES net/socket)
