# Each NAME_fuzz.cc is a libFuzzer entry point; scripts/fuzz.sh runs one. Other
# builds only compile them, which keeps them from going stale.
set(libraries millrace_gearman millrace_coordinator_setup nlohmann_json::nlohmann_json)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_link_libraries(${name} PRIVATE ${libraries} millrace_test_support)
endforeach()
