# Writes records for other programs, as exact bytes, JSON Lines, CSV or OCSF.
interlock_library(USES review/read)
