# Gets checkpoints cosigned by witnesses.
interlock_library(USES model/settings audit/write)
