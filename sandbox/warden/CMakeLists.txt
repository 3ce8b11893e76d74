# What interlock-warden does before runsc starts.
interlock_library(USES base/os model/settings sandbox/channel)
