# Warnings and hardening for every target, and sanitizers for all that run outside the sandbox.
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GLIBCXX_ASSERTIONS INTERLOCK_VERSION="${PROJECT_VERSION}")
add_compile_options(-pthread -fPIE -fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-pthread LINKER:-z,relro,-z,now,--as-needed)
# A folder is linked as a whole, and these let the linker drop what a program does not call.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(
    -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers -Werror
    # When optimising, g++ 12 and 14 report these inside libstdc++'s own string, vector and optional code.
    -Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds
    # Asio has fences, which ThreadSanitizer ignores. That can only make it report more.
    -Wno-tsan
    # Most units then compile without one garbage collection.
    --param=ggc-min-heapsize=524288)
else()
  # g++ builds the product, so its warnings are the ones that count.
  add_compile_options(-w)
  add_link_options(-fuse-ld=lld)
endif()

add_library(interlock_guest_flags INTERFACE)
target_compile_options(interlock_guest_flags INTERFACE -O2)

add_library(interlock_flags INTERFACE)
if(INTERLOCK_SANITIZE)
  # The vptr check opens a pipe, and so reports sound objects when the tests have used up the descriptors.
  set(sanitize -g1 -fsanitize=${INTERLOCK_SANITIZE} -fno-sanitize-recover=all -fno-sanitize=vptr)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # Unoptimised code makes so many calls that a frame on the heap for each would dominate the tests' time.
    list(APPEND sanitize -fsanitize-address-use-after-return=never)
  endif()
  target_compile_options(interlock_flags INTERFACE ${sanitize})
  # The tests start thousands of processes, and each would have to relocate the sanitizers' tables.
  target_link_options(interlock_flags INTERFACE -fsanitize=${INTERLOCK_SANITIZE} -no-pie)
endif()

add_library(interlock_static_fmt OBJECT EXCLUDE_FROM_ALL cmake/static_fmt.cc)
