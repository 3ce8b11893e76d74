# Judges agents' past work, to show what a policy would cost and to draft the lines that would lower that.
interlock_library(USES adapters/transcripts rules/scenarios)
