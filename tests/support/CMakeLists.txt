add_library(millrace_test_support STATIC files.cc process.cc)
target_link_libraries(millrace_test_support PUBLIC millrace_store GTest::gmock)
target_compile_options(millrace_test_support PRIVATE -O0)
target_include_directories(millrace_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(millrace_test_support PUBLIC
  MILLRACE_BUILD_DIR="${PROJECT_BINARY_DIR}"
  MILLRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
