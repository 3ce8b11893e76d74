# What interlock-init does inside the sandbox.
interlock_library(GUEST USES sandbox/guest/network)
