# Runs a sandbox with runsc, from an image and in a cgroup.
interlock_library(USES sandbox/interface sandbox/storage sandbox/warden)
