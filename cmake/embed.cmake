# Compiles the TOML files of `folder` into `target`, behind the function `symbol` that rules/embedded.h declares.
function(interlock_embed target folder symbol)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(path IN LISTS files)
    get_filename_component(name ${path} NAME_WE)
    file(READ ${path} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/generated/${symbol}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "rules/embedded.h"
std::vector<interlock::rules::EmbeddedFile> interlock::rules::@symbol@() { return {@entries@}; }
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
