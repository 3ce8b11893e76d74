# The table of held calls and their votes.
interlock_library(USES base/sqlite model/records)
