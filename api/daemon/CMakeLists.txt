# Joins the engine to the sockets and the console.
interlock_library(USES engine api/agent api/browser)
