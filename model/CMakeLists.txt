# Calls, verdicts and the other types that every layer shares.
interlock_library(USES base/os)
