# What a runner is asked, and what it reports.
interlock_library(USES model model/settings net/http net/tls sandbox/channel)
