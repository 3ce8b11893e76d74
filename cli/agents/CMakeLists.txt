# Commands for agents, sessions, images, secrets and storage.
interlock_library(USES sandbox/runners sandbox/storage cli/audit)
