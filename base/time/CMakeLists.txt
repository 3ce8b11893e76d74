# Clocks, durations and timestamps.
interlock_library(USES base/text)
