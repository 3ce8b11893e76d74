# The MCP proxy, which asks the daemon about each tool call.
interlock_library(USES base/crypto net/rpc rules/arguments adapters)
