# The event loop, with its timers and streams.
interlock_library(USES base/os LINKS Boost::headers)
