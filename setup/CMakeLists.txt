# Wires coding agents to the daemon, and examines an installation.
interlock_library(USES audit/witness approvals/stops review/query adapters/hooks)
