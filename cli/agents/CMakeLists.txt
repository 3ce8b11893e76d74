# Commands for agents, sessions, images, secrets and storage.
interlock_library(USES sandbox/storage cli)
