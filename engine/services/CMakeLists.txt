# Background work: indexing, key rotation, notices and witnesses.
interlock_library(USES audit/index audit/witness engine/commands)
