# Reads a log without changing it.
interlock_library(USES model/records audit/keys audit/tree)
