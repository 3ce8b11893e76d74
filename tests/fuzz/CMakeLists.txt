# The fuzz targets. The tests' build compiles them so that they keep up with the code, and scripts/fuzz runs them.
interlock_library(USES rules/load sandbox/pool adapters/hooks adapters/mcp/transport tests/support)
if(INTERLOCK_SANITIZE MATCHES fuzzer)
  add_executable(fuzz $<TARGET_OBJECTS:tests-fuzz>)
  target_link_libraries(fuzz PRIVATE tests-fuzz interlock_flags $<LINK_ONLY:fmt::fmt> -fsanitize=fuzzer)
endif()
