# Wires coding agents to the daemon, and examines an installation.
interlock_library(USES rules/load audit/witness approvals/stops review/statistics adapters/hooks)
