# Parses hosts, URLs and request paths.
interlock_library(USES base/text)
