# Release is the default. Sanitize adds ASan and UBSan; Fuzz, which needs Clang,
# adds libFuzzer's coverage to those. Threads has ThreadSanitizer.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(sanitizers "-g1 -fsanitize=address,undefined -fno-sanitize-recover=all")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_SANITIZE "-O0 ${sanitizers}")
set(CMAKE_CXX_FLAGS_FUZZ "-O1 ${sanitizers} -fsanitize=fuzzer-no-link")
set(CMAKE_CXX_FLAGS_THREADS "-O0 -g1 -fsanitize=thread")
