# Checks a log's hashes, signatures, payloads and votes.
interlock_library(USES model/people model/settings audit/index audit/witness)
