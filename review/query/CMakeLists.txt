# Timelines, activity and explanations.
interlock_library(USES rules/evaluate review)
