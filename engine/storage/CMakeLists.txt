# Makes, unlocks and destroys each agent's own storage.
interlock_library(USES engine/shadow sandbox/pool sandbox/storage engine/context engine/journal engine/sessions)
