cmake_minimum_required(VERSION 3.25)
project(interlock VERSION 0.2.0 LANGUAGES CXX)

option(INTERLOCK_TESTS "Build the tests" OFF)
option(INTERLOCK_JOIN "Compile each folder as one unit: faster from clean, slower after a small change" ON)
set(INTERLOCK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/flags.cmake)
include(cmake/embed.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)

# The files of one folder share most of their headers, and compile in a third of the time as one. So their private names
# must differ.
function(interlock_join target sources)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(folder ${folder} NAME)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${INTERLOCK_JOIN} UNITY_BUILD_MODE GROUP)
endfunction()

# Each folder is one library, made of every source file in it.
function(interlock_folder folder)
  get_filename_component(name ${folder} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/sandbox/(init|warden)/[^/]*$")
  add_library(${name} STATIC ${sources})
  interlock_join(${name} "${sources}")
  target_link_libraries(${name} PUBLIC interlock_flags ${ARGN})
endfunction()

interlock_folder(base fmt::fmt)
target_link_libraries(base PRIVATE SQLite::SQLite3 PkgConfig::sodium nlohmann_json::nlohmann_json)

interlock_folder(net base Threads::Threads)
target_link_libraries(net PRIVATE Boost::headers PkgConfig::curl OpenSSL::SSL)
# A static library is linked by whole units. The command line calls nothing in these, and so loads no libcurl or OpenSSL.
set_source_files_properties(net/curl/http_client.cpp net/tls/certificates.cpp net/tls/tls.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

interlock_folder(audit base Threads::Threads)

interlock_folder(rules base)
target_link_libraries(rules PRIVATE PkgConfig::re2 tomlplusplus::tomlplusplus)
interlock_embed(rules rules/packs pack_files)
interlock_embed(rules rules/programs program_files)

interlock_folder(approvals base)
target_link_libraries(approvals PRIVATE PkgConfig::sodium)
interlock_folder(sandbox base net)
interlock_folder(engine audit approvals rules sandbox)
interlock_folder(app/review audit rules)

# The part of the command line that interlock-fleet has too.
set(cli_shared answering command describe handover print queue terminal voter watch watch_view)
list(TRANSFORM cli_shared REPLACE ".+" "${PROJECT_SOURCE_DIR}/app/cli/\\0.cpp")
add_library(cli-shared STATIC ${cli_shared})
interlock_join(cli-shared "${cli_shared}")
target_link_libraries(cli-shared PUBLIC approvals audit net rules)

function(interlock_program name folders)
  list(TRANSFORM folders APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${folders})
  list(REMOVE_ITEM sources ${cli_shared})
  add_executable(${name} ${sources})
  interlock_join(${name} "${sources}")
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# A static library is linked by whole units, and the small programs need only these of the sandbox.
set_source_files_properties(sandbox/runners/image.cpp sandbox/runners/cgroup.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
interlock_program(interlockd app/daemon engine review)
interlock_program(interlock-cli "app/cli;app/demo;app/setup" cli-shared review sandbox CLI11::CLI11)
# Parsing a command line once needs no optimising, which would take CLI11 half a minute.
set_source_files_properties(programs/interlock-cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(interlock-cli PRIVATE INTERLOCK_VERSION="${PROJECT_VERSION}")
target_compile_definitions(interlockd PRIVATE INTERLOCK_VERSION="${PROJECT_VERSION}")
interlock_program(interlock-warden sandbox/warden sandbox)
# It runs on whatever image the sandbox has, so it needs no library from there.
interlock_program(interlock-init sandbox/init interlock_warnings -static)
target_compile_options(interlock-init PRIVATE -O2)

include(cmake/console.cmake)
include(cmake/hooks.cmake)
# `interlock mcp` executes this, so that the command line itself never loads libcurl.
interlock_program(interlock-mcp adapters/mcp net)

add_custom_target(programs DEPENDS interlock interlock-cli interlockd interlock-mcp interlock-warden interlock-init)
include(cmake/fleet.cmake)
include(cmake/package.cmake)

include(cmake/bench.cmake)
include(cmake/fuzz.cmake)

if(INTERLOCK_TESTS)
  add_subdirectory(tests)
endif()
