# Detects secrets and personal data in text.
interlock_library(USES base/crypto rules LINKS PkgConfig::re2)
