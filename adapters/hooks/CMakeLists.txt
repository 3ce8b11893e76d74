# Turns a coding agent's hook event into a call to the daemon, and the verdict into its reply.
interlock_library(USES model rules/arguments rules/shell/syntax adapters)
