# Counts a period's calls, votes and gaps, for the report and the console.
interlock_library(USES review/read)
