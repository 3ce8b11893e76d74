# Backs a home up, and restores it.
interlock_library(USES audit/verify)
