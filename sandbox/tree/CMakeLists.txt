# Looks at a folder of the host's without following links, and follows its changes.
interlock_library(USES sandbox/interface)
