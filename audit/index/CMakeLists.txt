# The search index over the log.
interlock_library(USES audit/query)
