# Reads a repository's remotes and files.
interlock_library(USES rules/shell/words)
