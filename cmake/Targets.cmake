# One library and one test program per folder.

# Builds the current folder, apart from its *_main.cc files, as millrace_NAME.
# The other arguments are the libraries that it uses.
function(millrace_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "_main\\.cc$")
  add_library(millrace_${name} STATIC ${sources})
  target_include_directories(millrace_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(millrace_${name} PUBLIC ${ARGN})
endfunction()

add_custom_target(programs)

# Builds NAME_main.cc of the current folder as the program NAME.
function(millrace_program name)
  add_executable(${name} ${name}_main.cc)
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(programs ${name})
endfunction()

# Builds the *_test.cc files of the current folder as NAME_test, and labels its
# cases NAME. Tests are not optimised: that takes longer than running them.
function(millrace_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
  add_executable(${name}_test ${sources})
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE millrace_test_support
                        GTest::gmock_main ${ARGN})
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST
                       PROPERTIES LABELS ${name} TIMEOUT 300)
endfunction()

# Registers a command as the test LABEL.NAME. MILLRACE_BUILD tells it where the
# finished build is.
function(millrace_script_test label name)
  add_test(NAME ${label}.${name} COMMAND ${ARGN})
  set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} TIMEOUT 600
                       ENVIRONMENT MILLRACE_BUILD=${PROJECT_BINARY_DIR})
endfunction()
