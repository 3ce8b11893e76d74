# The Merkle tree, its signed checkpoints and the rotations of their key, as pure functions.
interlock_library(USES base/crypto model/records)
