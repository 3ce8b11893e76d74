# An agent's encrypted storage.
interlock_library(USES base/crypto base/os)
