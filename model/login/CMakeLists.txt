# The tokens in a subscription's login, and what a sandbox has in their place.
interlock_library(USES model/settings base/json)
