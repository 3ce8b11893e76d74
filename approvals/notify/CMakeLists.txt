# Formats notices and sends them to their targets.
interlock_library(USES base/sqlite model/records model/settings net/curl LINKS PkgConfig::sodium)
