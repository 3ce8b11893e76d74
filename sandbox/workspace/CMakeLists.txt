# Follows a workspace: which files carry labels, what commands wrote, and what they planted.
interlock_library(USES sandbox/guard)
