# Decides on a call from a policy and the gathered facts.
interlock_library(USES rules/facts rules/gather rules/match rules/policy)
