# What every command shares: its definition, its output and the terminal.
interlock_library(USES audit/search adapters)
