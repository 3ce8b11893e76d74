# Errors and results.
interlock_library()
