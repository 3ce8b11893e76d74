# Parses shell commands.
interlock_library(USES rules/facts)
