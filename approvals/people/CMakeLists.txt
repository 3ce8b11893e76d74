# Approvers and their key files.
interlock_library(USES base/sqlite model/people)
