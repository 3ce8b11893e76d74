# Wires coding agents to the daemon, and examines an installation.
interlock_library(USES approvals/stops review/query adapters/hooks)
