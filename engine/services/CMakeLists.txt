# Background work: indexing, key rotation, notices and witnesses.
interlock_library(USES rules/policy audit/index audit/witness approvals/notify approvals/requests engine engine/journal)
