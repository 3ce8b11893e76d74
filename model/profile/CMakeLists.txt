# What a coding agent needs inside a sandbox, and what it has there in place of its keys and tokens.
interlock_library(USES base/json)
