# Files, processes and users.
interlock_library(USES base/json base/time APART user.cpp)
