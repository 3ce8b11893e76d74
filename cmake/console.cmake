# The console's server, with its page compiled in.
file(GLOB console_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/console/*.cpp)
add_library(console STATIC ${console_sources})
interlock_join(console "${console_sources}")
target_link_libraries(console PUBLIC net)
interlock_embed_files(console console/assets "" console/pages.h app::console::asset_files)
target_link_libraries(interlockd PRIVATE console)
