# The fuzz targets. The tests' build compiles them, so that they keep up with the code; scripts/fuzz links and runs them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
add_library(fuzz-targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
interlock_join(fuzz-targets "${fuzz_sources}")
target_link_libraries(fuzz-targets PUBLIC interlock_flags)
set_source_files_properties(${fuzz_sources} PROPERTIES COMPILE_OPTIONS -O0)
if(NOT INTERLOCK_SANITIZE MATCHES fuzzer)
  return()
endif()

add_executable(fuzz audit/tree/checkpoint.cpp adapters/mcp/transport/event_stream.cpp adapters/mcp/message.cpp
  adapters/mcp/readable.cpp tests/support/scratch.cpp)
target_link_libraries(fuzz PRIVATE fuzz-targets hooks rules sandbox)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
# No target reaches these, and they are the slowest to compile.
set_source_files_properties(net/http/http_server.cpp net/curl/http_client.cpp PROPERTIES HEADER_FILE_ONLY ON)
# Nearly all of a run's time is spent in these two.
get_target_property(options interlock_flags INTERFACE_COMPILE_OPTIONS)
list(REMOVE_ITEM options -O0)
set_target_properties(interlock_flags PROPERTIES INTERFACE_COMPILE_OPTIONS "${options}")
target_compile_options(base PRIVATE -O1)
target_compile_options(rules PRIVATE -O0)
# g++'s warnings are the ones that count.
target_compile_options(interlock_warnings INTERFACE -w)
