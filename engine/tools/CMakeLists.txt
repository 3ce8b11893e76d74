# Finds the user's toolchains and mirrors for a sandbox, and keeps the homes that outlast one.
interlock_library(USES engine/call)
