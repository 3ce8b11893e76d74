# What interlock-warden does before runsc starts.
interlock_library(USES base/os sandbox/channel)
