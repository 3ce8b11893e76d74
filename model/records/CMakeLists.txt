# Every kind of record, as a type with one codec.
interlock_library(USES model)
