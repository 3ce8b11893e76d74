# Work beside the calls: the policy's reload, indexing, key rotation, notices and witnesses.
interlock_library(USES audit/index audit/witness engine/commands)
