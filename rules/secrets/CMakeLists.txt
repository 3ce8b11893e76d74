# Detects secrets and personal data in text.
interlock_library(USES base/crypto base/text LINKS PkgConfig::re2)
