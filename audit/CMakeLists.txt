# What the log's readers and its writer share.
interlock_library(USES model/records)
