# What the proxy checks, rewrites and masks. None of it does I/O.
interlock_library(USES sandbox/interface net/http)
