# Warnings and hardening for every target, and sanitizers for all that run outside the sandbox.
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GLIBCXX_ASSERTIONS INTERLOCK_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers -Werror
  # When optimising, g++ 12 and 14 report these inside libstdc++'s own string, vector and optional code.
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-array-bounds>"
  -pthread -fPIE -fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  # A folder is linked as a whole, and these let the linker drop what a program does not call.
  -ffunction-sections -fdata-sections)
add_link_options(-pthread LINKER:-z,relro,-z,now,--as-needed,--gc-sections)

add_library(interlock_guest_flags INTERFACE)
target_compile_options(interlock_guest_flags INTERFACE -O2)

add_library(interlock_flags INTERFACE)
if(INTERLOCK_SANITIZE)
  target_compile_options(interlock_flags INTERFACE -O0 -g1 -fsanitize=${INTERLOCK_SANITIZE} -fno-sanitize-recover=all)
  # This check opens a pipe, and so reports sound objects when the tests have used up the descriptors.
  target_compile_options(interlock_flags INTERFACE -fno-sanitize=vptr)
  # Asio has fences, which ThreadSanitizer ignores. That can only make it report more.
  target_compile_options(interlock_flags INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  target_link_options(interlock_flags INTERFACE -fsanitize=${INTERLOCK_SANITIZE})
else()
  target_compile_options(interlock_flags INTERFACE -O2)
endif()

add_library(interlock_static_fmt OBJECT EXCLUDE_FROM_ALL cmake/static_fmt.cc)
target_link_libraries(interlock_static_fmt PRIVATE interlock_flags)
