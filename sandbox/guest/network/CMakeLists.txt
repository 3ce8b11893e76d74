# The sandbox's own name service, and the rules that lead its connections to init.
interlock_library(GUEST USES sandbox/channel)
