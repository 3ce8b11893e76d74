# Boots a sandbox with runsc, by way of a warden.
interlock_library(USES sandbox/interface sandbox/storage sandbox/warden)
