# The fleet's PostgreSQL connection and schema.
interlock_library(USES cli LINKS PkgConfig::libpq)
interlock_embed(sql .sql fleet/database/schema.h fleet::sql_files)
