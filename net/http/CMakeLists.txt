# Reads HTTP messages and serves requests.
interlock_library(USES net/socket LINKS Boost::headers)
