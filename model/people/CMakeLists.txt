# Rosters and signed votes.
interlock_library(USES base/crypto model/records)
