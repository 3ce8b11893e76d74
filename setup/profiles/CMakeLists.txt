# The data files that describe coding agents, and what `interlock run` makes of one for its user.
interlock_library(USES setup model/profile)
interlock_embed(agents .toml setup/profiles/description.h setup::built_in_profiles)
