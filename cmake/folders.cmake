# What a source folder's CMakeLists.txt calls. A folder's target has its path for a name, with - for /.

# Adds every folder at or under the given ones that has a CMakeLists.txt.
function(interlock_add_folders)
  foreach(top IN LISTS ARGN)
    file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${top}/CMakeLists.txt)
    foreach(list IN LISTS lists)
      cmake_path(GET list PARENT_PATH folder)
      add_subdirectory(${folder})
    endforeach()
  endforeach()
endfunction()

# Reads the arguments of the two functions below, and finds the folder's sources.
macro(interlock_read_folder)
  cmake_parse_arguments(arg "GUEST;STATIC" NAME "USES;LINKS;APART" ${ARGN})
  list(TRANSFORM arg_USES REPLACE / -)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  file(RELATIVE_PATH target ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / - target ${target})
  set(flags interlock_flags)
  if(arg_GUEST)
    set(flags interlock_guest_flags)
  endif()
endmacro()

# The files of one folder share most of their headers, and compile in a third of the time as one. So their private names
# must differ.
macro(interlock_compile_folder)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${flags} ${arg_LINKS})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_property(SOURCE ${arg_APART} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  if(NOT arg_GUEST)
    interlock_tune(${target})
  endif()
endmacro()

# Makes a library of this folder's own files.
#   USES   the folders whose headers it includes. What they use comes with them.
#   LINKS  the outside libraries that it calls.
#   APART  files that are compiled by themselves, so that a program which calls nothing in them links none of them.
#   GUEST  it runs inside the sandbox, and so is never sanitized.
function(interlock_library)
  interlock_read_folder(${ARGN})
  if(sources)
    add_library(${target} STATIC ${sources})
    interlock_compile_folder()
  else()
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${arg_USES} ${arg_LINKS})
  endif()
endfunction()

# Makes a program, named as this folder is. It takes the arguments of interlock_library, and:
#   STATIC  it loads no shared library, unless it is sanitized.
#   NAME    the name of a program that is no part of the product.
function(interlock_program)
  interlock_read_folder(${ARGN})
  string(REGEX REPLACE ^programs- "" target ${target})
  if(arg_NAME)
    set(target ${arg_NAME})
  else()
    add_dependencies(programs ${target})
  endif()
  add_executable(${target} ${sources})
  interlock_compile_folder()
  if(arg_GUEST)
    target_link_options(${target} PRIVATE -static)
  elseif(arg_STATIC AND NOT INTERLOCK_SANITIZE)
    target_link_options(${target} PRIVATE -static-pie)
    target_link_libraries(${target} PRIVATE interlock_static_fmt)
  else()
    target_link_libraries(${target} PRIVATE $<LINK_ONLY:fmt::fmt>)
  endif()
endfunction()

# Compiles the text files under `folder` into this folder's library, behind `function`. `header` declares it as returning
# a vector of {name, text}. Only files with the `ending` are taken, and a file's name is its path without that.
function(interlock_embed folder ending header function)
  interlock_read_folder()
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*${ending})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(path IN LISTS files)
    file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${path})
    if(ending)
      cmake_path(REMOVE_EXTENSION name)
    endif()
    file(READ ${path} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  string(MAKE_C_IDENTIFIER ${function} stem)
  set(source ${PROJECT_BINARY_DIR}/generated/${stem}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "@header@"
auto interlock::@function@() -> decltype(@function@()) { return {@entries@}; }
]])
  add_library(${stem} STATIC ${source})
  target_link_libraries(${stem} PRIVATE interlock_flags)
  interlock_tune(${stem})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${stem})
endfunction()
