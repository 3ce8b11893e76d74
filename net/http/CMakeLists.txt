# Reads HTTP messages and serves requests.
interlock_library(USES base/url net/loop LINKS Boost::headers)
