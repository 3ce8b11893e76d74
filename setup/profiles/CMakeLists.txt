# The data files that describe coding agents, and what `interlock run` makes of one for its user.
interlock_library(USES rules/toml adapters/hooks)
