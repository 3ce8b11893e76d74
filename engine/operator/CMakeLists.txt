# What operators ask of the engine.
interlock_library(USES audit/search engine engine/agents engine/call engine/consent engine/retention engine/sessions)
