# Help, the manual page and shell completions.
interlock_library(USES cli)
