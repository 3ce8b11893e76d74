# Sessions, and the labels of the files that they touch.
interlock_library(USES rules/evaluate rules/gather audit/write sandbox/interface engine/call)
