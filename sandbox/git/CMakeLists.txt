# Git's protocols and settings, and the use of the user's own keys and logins on the host.
interlock_library(USES net/http sandbox/interface)
