# Files that Interlock keeps for sandboxes: images, encrypted volumes, and copies in and out.
interlock_library(USES base/crypto base/os)
