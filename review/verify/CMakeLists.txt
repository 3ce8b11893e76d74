# Checks a log or a bundle, and recomputes its decisions.
interlock_library(USES rules/load approvals/requests review/export)
