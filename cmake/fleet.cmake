# `interlock fleet` executes this, so that neither the command line nor the daemon loads libpq.
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
interlock_program(interlock-fleet app/fleet cli-shared console review PkgConfig::libpq PkgConfig::sodium)
interlock_embed_files(interlock-fleet fleet/database/sql .sql fleet/database/schema.h app::fleet::sql_files)
add_dependencies(programs interlock-fleet)
