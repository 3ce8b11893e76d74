# Puts a held call to the person at the terminal that its sandbox is using.
interlock_library(USES cli/queue)
