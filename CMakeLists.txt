cmake_minimum_required(VERSION 3.25)
project(interlock VERSION 0.1.0 LANGUAGES CXX)

option(INTERLOCK_TESTS "Build the tests" OFF)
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
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)

# Each folder is one library, made of every source file in it.
function(interlock_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC interlock_flags ${ARGN})
endfunction()

interlock_folder(base fmt::fmt)
target_link_libraries(base PRIVATE SQLite::SQLite3 PkgConfig::sodium nlohmann_json::nlohmann_json)

interlock_folder(net base Threads::Threads)
target_link_libraries(net PRIVATE Boost::headers)

interlock_folder(audit base)

interlock_folder(rules base)
target_link_libraries(rules PRIVATE PkgConfig::re2 tomlplusplus::tomlplusplus)
interlock_embed(rules rules/packs pack_files)
interlock_embed(rules rules/programs program_files)

if(INTERLOCK_TESTS)
  add_subdirectory(tests)
endif()
