# Decides on a call from a policy and the gathered facts.
interlock_library(USES rules/gather)
