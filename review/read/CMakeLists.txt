# What every task shares: its parameters and output, and finding, matching and masking records.
interlock_library(USES base/calendar rules/gather audit/search)
