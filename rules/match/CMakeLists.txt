# Matches rules against facts.
interlock_library(USES model/people rules/policy rules/shell/walk LINKS PkgConfig::re2)
