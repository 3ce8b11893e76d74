# The keys of other hosts that are pinned on this machine.
interlock_library(USES audit/tree base/sqlite)
