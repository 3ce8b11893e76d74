# The tables of what one session leaves for its agent's others: totals, and the labels of stored values.
interlock_library(USES rules/policy audit/write)
