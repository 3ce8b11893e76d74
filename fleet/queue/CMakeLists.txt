# Relays held calls and votes between hosts and the fleet.
interlock_library(USES console cli/queue fleet/verify LINKS PkgConfig::sodium)
