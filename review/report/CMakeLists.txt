# Makes a period's report, as one page of HTML.
interlock_library(USES review/statistics review/verify)
