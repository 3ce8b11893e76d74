# What the engine and a sandbox know of each other: commands, the supervisor and the runner.
interlock_library(USES model/profile model model/settings net/tls sandbox/shadow)
