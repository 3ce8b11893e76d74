# Expands shell words.
interlock_library(USES rules/shell/syntax)
