# Checks the logs that hosts have shipped.
interlock_library(USES fleet/ship)
