# Reads git objects that a sandbox could have written, apart from the daemon and confined.
interlock_program(USES sandbox/history)
