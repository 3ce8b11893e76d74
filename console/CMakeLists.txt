# The web console's server, with its page compiled in.
interlock_library(USES model/people net/http)
interlock_embed(assets "" console/pages.h console::asset_files)
