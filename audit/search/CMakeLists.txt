# Finds the records that meet a query, and the votes on a held call.
interlock_library(USES audit/index)
