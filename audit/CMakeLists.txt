# Where the log keeps its files, and what a legal hold covers.
interlock_library(USES model/records)
