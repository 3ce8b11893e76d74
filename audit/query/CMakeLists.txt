# Queries over the log's records.
interlock_library(USES base/url audit/read)
