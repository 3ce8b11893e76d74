# What the hooks and the MCP proxy share.
interlock_library(USES net/unix)
