# The protocol between the daemon and a sandbox's first process.
interlock_library()
