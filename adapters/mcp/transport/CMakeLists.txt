# Carries MCP messages over stdio and HTTP, to clients and to servers.
interlock_library(USES net/curl adapters/mcp)
