# Exports records as bundles, CSV and OCSF.
interlock_library(USES audit/verify review)
