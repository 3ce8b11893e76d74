# Commands that start the daemon, a sandboxed program or an adapter.
interlock_library(USES adapters/hooks cli/queue cli/review)
