# Reads a snapshot of the log: its payloads, proved runs of its records, and any damage.
interlock_library(USES audit/store LINKS simdjson::simdjson)
