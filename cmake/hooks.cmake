# The hooks, and `interlock` itself, which answers them and hands every other command to interlock-cli.
file(GLOB hook_sources CONFIGURE_DEPENDS adapters/hooks/*.cpp)
add_library(hooks STATIC ${hook_sources})
interlock_join(hooks "${hook_sources}")
# Distributions ship no static fmt.
target_link_libraries(hooks PUBLIC interlock_flags PRIVATE fmt::fmt-header-only)
target_link_libraries(interlock-cli PRIVATE hooks net rules)

add_executable(interlock programs/interlock/main.cpp)
add_dependencies(interlock interlock-cli)
target_link_libraries(interlock PRIVATE hooks)
if(INTERLOCK_SANITIZE)
  # Sanitizers cannot be linked statically.
  target_link_libraries(interlock PRIVATE net rules)
  return()
endif()

# Its own copies of the few shared files that it needs: a joined library comes whole, with SQLite, libsodium and RE2.
target_sources(interlock PRIVATE
  net/unix/rpc_client.cpp net/unix/unix_socket.cpp rules/arguments/arguments.cpp rules/arguments/links.cpp base/os/files.cpp base/os/path_overlay.cpp base/json/json.cpp
  base/json/json_parse.cpp base/text/path.cpp base/os/process.cpp base/result.cpp base/text/saved_text.cpp base/text/text.cpp
  base/time/time.cpp base/url/url.cpp)
set_target_properties(interlock PROPERTIES UNITY_BUILD ${INTERLOCK_JOIN} UNITY_BUILD_MODE GROUP)
target_link_libraries(interlock PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
# Whatever in them goes unused is dropped, such as the listener, which would need the event loop.
target_compile_options(interlock PRIVATE -ffunction-sections -fdata-sections)
target_link_options(interlock PRIVATE -static-pie LINKER:--gc-sections)
set_target_properties(interlock hooks PROPERTIES POSITION_INDEPENDENT_CODE ON)
