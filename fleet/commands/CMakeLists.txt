# The commands of interlock-fleet.
interlock_library(USES review fleet/queue)
