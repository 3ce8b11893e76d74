# The frames that the daemon and a sandbox's first process exchange. It needs the standard library alone.
interlock_library()
