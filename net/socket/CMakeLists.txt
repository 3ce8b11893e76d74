# Listens and connects on the event loop.
interlock_library(USES base/url net/loop)
