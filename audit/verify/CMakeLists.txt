# Checks a log's hashes, signatures, payloads and votes.
interlock_library(USES model/people audit/index audit/witness)
