# Walks a parsed script, tracking its variables and folder.
interlock_library(USES rules/shell/effects)
