# Commands that set a home up and report on it.
interlock_library(USES setup cli)
