# Runs a sandbox with runsc, from an image and in a cgroup.
interlock_library(USES net/unix sandbox)
