# Time zones, and times as people type them.
interlock_library(USES base/os LINKS cctz)
