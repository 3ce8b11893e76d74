# Answers searches from the index.
interlock_library(USES audit/index)
