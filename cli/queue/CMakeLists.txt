# Watches held calls and answers them, for one host or a fleet.
interlock_library(USES approvals/people cli)
