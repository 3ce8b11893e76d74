# What keeps builds short: how far each folder is optimised, and the precompiled header that the folders share.
if(INTERLOCK_SANITIZE)
  add_compile_options(-O0)
  # The tests spend most of their time in these.
  set(exceptions "^(base-(json|text)|rules-secrets|net-rpc)$")
elseif(INTERLOCK_QUICK)
  add_compile_options(-O0)
else()
  add_compile_options(-O2)
  # These run once for a person, and are on the path of no call.
  set(exceptions "^(cli|setup|console|fleet-commands|review-report|api-operator)")
endif()

file(CONFIGURE OUTPUT generated/precompiled.cpp CONTENT "")
add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/generated/precompiled.cpp)
target_link_libraries(precompiled PRIVATE interlock_flags)
target_precompile_headers(precompiled PRIVATE cmake/precompiled.h)

# Clang can instantiate the templates that headers use, and generate their code, once for all folders. That code is
# optimised, since the standard library's is most of what an unoptimised program runs. The price is that an edit of any
# header rebuilds everything, and that a class with a virtual function in a .cpp file needs a constructor there too, or
# Clang emits no vtable for it.
if(INTERLOCK_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  list(TRANSFORM top_folders APPEND /*.h OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${patterns})
  list(FILTER headers EXCLUDE REGEX "/(sandbox/guest/[^/]*|openssl.h)$")
  target_precompile_headers(precompiled PRIVATE ${headers})
  target_compile_options(precompiled PRIVATE -fpch-codegen -fpch-debuginfo)
  set(header ${PROJECT_BINARY_DIR}/CMakeFiles/precompiled.dir/cmake_pch.hxx.pch)
  set(object ${PROJECT_BINARY_DIR}/precompiled.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${header}
    COMMAND ${CMAKE_CXX_COMPILER} -w -O1 ${sanitize} -fPIE -ffunction-sections -fdata-sections -c ${header} -o ${object})
  add_custom_target(precompiled-code DEPENDS ${object})
  target_link_options(interlock_flags INTERFACE ${object})
  set_property(TARGET interlock_flags PROPERTY INTERFACE_LINK_DEPENDS ${object})
endif()

# Whether a header was precompiled with optimisation must match whether its user is.
function(interlock_tune target)
  if(target MATCHES "tests|^interlock-cli$")
    # Optimising tests checks nothing more, and optimising CLI11 would take half a minute.
    target_compile_options(${target} PRIVATE -O0)
  elseif(exceptions AND target MATCHES "${exceptions}")
    target_compile_options(${target} PRIVATE -O1)
    if(NOT INTERLOCK_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
      target_precompile_headers(${target} REUSE_FROM precompiled)
    endif()
  else()
    target_precompile_headers(${target} REUSE_FROM precompiled)
  endif()
endfunction()
