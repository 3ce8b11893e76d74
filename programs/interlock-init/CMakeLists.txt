# The first process in a sandbox. It runs on any image, so it is static.
interlock_program(GUEST USES sandbox/guest sandbox/guest/git)
