# Unix sockets and the blocking JSON-RPC client.
interlock_library(USES base/os)
