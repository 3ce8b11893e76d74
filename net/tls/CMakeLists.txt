# TLS streams and certificates.
interlock_library(USES base/crypto base/url net/loop LINKS OpenSSL::SSL)
