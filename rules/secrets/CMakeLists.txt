# Detects secrets and personal data in text.
interlock_library(USES base/crypto LINKS PkgConfig::re2)
