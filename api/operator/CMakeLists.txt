# The operator's socket methods.
interlock_library(USES review/query api)
