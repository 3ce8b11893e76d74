# Copies a host's log to the fleet's database.
interlock_library(USES fleet/database)
