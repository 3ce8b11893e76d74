# Commands that show what a session changed, and take it back.
interlock_library(USES cli)
