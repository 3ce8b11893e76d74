# The event loop, with its timers and streams.
interlock_library(USES net/unix LINKS Boost::headers)
