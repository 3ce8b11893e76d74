# Holds calls, counts votes and applies grants.
interlock_library(USES engine/context engine/sessions)
