# The HTTP client.
interlock_library(USES net/http LINKS PkgConfig::curl)
