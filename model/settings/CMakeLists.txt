# The settings that a policy gives to other layers.
interlock_library(USES base/crypto base/os base/url)
