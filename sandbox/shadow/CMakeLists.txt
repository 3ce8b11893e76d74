# The shadow store's packs, which hold what commands have changed and what was there before. It needs no loop.
interlock_library(USES base/crypto base/os sandbox/channel)
