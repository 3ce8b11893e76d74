# Strings, paths, globs and diffs.
interlock_library(USES base)
