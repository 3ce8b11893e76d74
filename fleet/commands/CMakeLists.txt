# The commands of interlock-fleet.
interlock_library(USES cli/queue fleet/ship)
