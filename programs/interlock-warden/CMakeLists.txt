# Prepares a sandbox's mounts and starts runsc.
interlock_program(USES sandbox/warden)
