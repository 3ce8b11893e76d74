# Timelines, activity and explanations.
interlock_library(USES review)
