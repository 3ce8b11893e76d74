# The path of a call, from judgement to outcome.
interlock_library(USES engine/consent engine/storage)
