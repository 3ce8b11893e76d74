# The Merkle tree and its signed checkpoints.
interlock_library(USES base/crypto model/records)
