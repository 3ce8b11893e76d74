# The proxy through which a sandbox reaches the network.
interlock_library(USES sandbox/git sandbox/filters)
