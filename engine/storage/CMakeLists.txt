# Makes, unlocks and destroys each agent's own storage.
interlock_library(USES sandbox/pool sandbox/storage engine/context engine/journal engine/sessions)
