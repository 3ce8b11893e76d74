# The HTTP client.
interlock_library(USES net/http net/socket LINKS PkgConfig::curl)
