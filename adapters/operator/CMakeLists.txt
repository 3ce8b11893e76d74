# The client of the operator's socket: single calls, the live queue of requests, and signed votes.
interlock_library(USES model/people adapters)
