# SQLite connections, statements and transactions.
interlock_library(USES base/crypto base/os LINKS SQLite::SQLite3)
