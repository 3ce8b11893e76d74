# What a query asks, whether a record meets it, and a record as a line of text.
interlock_library(USES base/url audit/read)
