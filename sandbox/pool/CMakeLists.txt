# Boots sandboxes ahead, and hands them out.
interlock_library(USES sandbox/egress sandbox/workspace)
