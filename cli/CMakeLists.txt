# What every command shares: its definition, its output, the terminal, and running a reviewer's task.
interlock_library(USES review adapters/operator)
