# What interlock-warden does on the host for one sandbox: its namespaces, mounts and cgroup.
interlock_library(USES model/settings sandbox/shadow)
