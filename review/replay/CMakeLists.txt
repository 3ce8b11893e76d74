# Goes through the recorded calls: under another policy, or to sum up what watch mode let through.
interlock_library(USES rules/scenarios review/read)
