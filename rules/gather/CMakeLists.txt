# Gathers facts from a call and from the disk.
interlock_library(USES rules/policy rules/secrets)
