# Checks a log or a bundle, and recomputes its decisions.
interlock_library(USES approvals/requests review/export)
