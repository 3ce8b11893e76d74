# Verifies the log, makes its decisions again, and checks that whatever ran was authorized.
interlock_library(USES rules/load audit/verify approvals/requests review/read)
