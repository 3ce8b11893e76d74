# Writes a period's evidence as one file, and verifies such a file without the home.
interlock_library(USES audit/verify review/read)
