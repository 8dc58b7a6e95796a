# One library for each room of src, and one test program for each folder of tests.

# From the lowest up. A room may use other rooms of its own folder, and the
# folders on lower floors.
set(MILLRACE_FLOORS "base|text" store "records|program|rpc|status|cli" engine
                    "coordinator|worker|gearman")

function(millrace_floor_of library out)
  set(number 0)
  foreach(floor ${MILLRACE_FLOORS})
    math(EXPR number "${number} + 1")
    if(library MATCHES "^millrace_(${floor})(_|$)")
      set(${out} ${number} PARENT_SCOPE)
      set(${out}_folder ${CMAKE_MATCH_1} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(${out} 0 PARENT_SCOPE)
endfunction()

# Without optimisation nearly all the time goes to headers, so these sources are
# compiled as one unit. Code that includes itself for each instruction set cannot be.
function(millrace_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    file(STRINGS ${source} includes_itself REGEX "foreach_target.h")
    if(NOT includes_itself)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP together)
    endif()
  endforeach()
endfunction()

# Builds src/ROOM, apart from its *_main.cc files, as a library: engine/sort is
# millrace_engine_sort. The other arguments are the libraries that it uses. The
# build fails if one of them is not below it, or if it includes another room.
function(millrace_room room)
  string(REPLACE / _ target millrace_${room})
  millrace_floor_of(${target} own)
  set(reach ${room})
  foreach(library ${ARGN})
    millrace_floor_of(${library} used)
    if(used GREATER_EQUAL own AND NOT used_folder STREQUAL own_folder)
      message(FATAL_ERROR "${room} may not use ${library}, which is not below it")
    elseif(used GREATER 0)
      get_target_property(rooms ${library} MILLRACE_REACH)
      list(APPEND reach ${rooms})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES reach)

  set(folder ${PROJECT_SOURCE_DIR}/src/${room})
  set(check ${PROJECT_SOURCE_DIR}/cmake/CheckRoom.cmake)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.h)
  add_custom_command(OUTPUT ${target}.checked
    COMMAND ${CMAKE_COMMAND} -DROOM=${room} "-DREACH=${reach}" "-DFILES=${sources}"
            -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${target}.checked
    DEPENDS ${sources} ${check} VERBATIM)
  list(FILTER sources EXCLUDE REGEX "_main\\.cc$")
  add_library(${target} STATIC ${sources} ${target}.checked)
  set_target_properties(${target} PROPERTIES MILLRACE_REACH "${reach}")
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${ARGN})
  if(CMAKE_BUILD_TYPE MATCHES "^(Sanitize|Threads|Fuzz)$")
    millrace_compile_together(${target} ${sources})
  endif()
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
  millrace_compile_together(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE millrace_test_support
                        GTest::gmock_main ${ARGN})
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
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

# Registers each class of the current folder's *_test.py files as a test, so that
# they run side by side.
function(millrace_python_tests label python)
  file(GLOB modules CONFIGURE_DEPENDS *_test.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
  foreach(module ${modules})
    file(STRINGS ${module} classes REGEX "^class [A-Za-z]+Test\\(")
    list(TRANSFORM classes REPLACE "^class ([A-Za-z]+).*" "\\1")
    foreach(class ${classes})
      millrace_script_test(${label} ${class} ${python} -B ${module} -v ${class})
      set_tests_properties(${label}.${class} PROPERTIES
                           SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
    endforeach()
  endforeach()
endfunction()
