# Finds and counts records, and gives a session's timeline and a decision's explanation.
interlock_library(USES rules/evaluate review/read)
