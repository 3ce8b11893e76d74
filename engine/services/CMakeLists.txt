# Background work: indexing, key rotation, notices and witnesses.
interlock_library(USES rules/policy audit/witness audit/write approvals/notify approvals/requests engine engine/journal)
