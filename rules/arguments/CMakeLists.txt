# Finds paths, links, mail addresses and SQL in a call's arguments.
interlock_library(USES base/json base/url)
