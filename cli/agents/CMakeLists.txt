# Commands for agents, sessions, images, secrets and storage.
interlock_library(USES rules/load sandbox/storage cli)
