# The fleet's PostgreSQL connection, schema and views.
interlock_library(USES audit/query LINKS PkgConfig::libpq)
interlock_embed(sql .sql fleet/database/schema.h fleet::sql_files)
