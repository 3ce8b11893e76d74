# What calls are judged by, and what the loop knows without asking the journal.
interlock_library(USES rules/load engine/state)
