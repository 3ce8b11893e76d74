# The HTML report and its statistics.
interlock_library(USES audit/verify review)
