# The daemon.
interlock_program(USES api/daemon)
