# Reads the descriptions of programs and their options.
interlock_library(USES rules/shell/words rules/toml)
