# The facts about a call, and the decision on it.
interlock_library(USES model rules rules/arguments)
