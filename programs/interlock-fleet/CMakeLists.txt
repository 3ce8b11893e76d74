# `interlock fleet`, which is apart so that no other program loads libpq.
interlock_program(USES fleet/commands)
