# What the unit tests and the fuzz targets share.
interlock_library(USES engine/state)
