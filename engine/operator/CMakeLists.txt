# What operators ask of the engine.
interlock_library(USES audit/search engine/call)
