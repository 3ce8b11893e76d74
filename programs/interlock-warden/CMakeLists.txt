# Keeps one sandbox on the host's side. It loads no TLS or curl.
interlock_program(USES sandbox/warden)
