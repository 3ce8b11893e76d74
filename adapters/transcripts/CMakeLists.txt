# Reads coding agents' past transcripts as the events that their hooks would have been sent.
interlock_library(USES adapters/hooks)
