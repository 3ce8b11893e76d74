# What the folders below share: helpers on text, and the packs and program descriptions that are compiled in.
interlock_library(USES base/text)
interlock_embed(packs .toml rules/embedded.h rules::pack_files)
interlock_embed(programs .toml rules/embedded.h rules::program_files)
