# What interlock-history does: it answers questions on a repository's commits.
interlock_library(USES base/crypto base/os sandbox/channel LINKS PkgConfig::git2)
