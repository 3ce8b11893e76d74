# Signed statements of a session's labels, which travel with its messages.
interlock_library(USES audit/pins engine/sessions)
