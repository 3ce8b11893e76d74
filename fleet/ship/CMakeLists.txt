# A host's side of the fleet: sends its log and its held calls, and brings votes back.
interlock_library(USES audit/write fleet/queue)
