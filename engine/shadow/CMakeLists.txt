# Keeps the shadow store: its packs on disk, their cap and their expiry.
interlock_library(USES engine/context engine/journal)
