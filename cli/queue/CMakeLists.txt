# Shows and answers held calls at a terminal, for one host or a fleet.
interlock_library(USES cli)
