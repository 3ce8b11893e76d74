# Hashes, signatures and encryption.
interlock_library(LINKS PkgConfig::sodium)
