# A loaded policy, and whether the conditions of its rules hold.
interlock_library(USES model/settings rules/shell/walk LINKS PkgConfig::re2)
