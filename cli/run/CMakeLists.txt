# Commands that start another program or attach to one: serve, run, hook, mcp and fleet.
interlock_library(USES adapters/hooks cli/prompt setup setup/profiles)
