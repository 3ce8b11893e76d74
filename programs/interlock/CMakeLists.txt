# Answers hooks, and hands every other command to interlock-cli. It is static so that it starts quickly.
interlock_program(STATIC USES adapters/hooks model/profile)
add_dependencies(interlock interlock-cli)
