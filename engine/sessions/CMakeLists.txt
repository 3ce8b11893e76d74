# Sessions, and the labels of the files that they touch.
interlock_library(USES rules/gather engine/state)
