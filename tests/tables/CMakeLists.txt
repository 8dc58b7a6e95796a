# Tables, on real processes, checked against Python's csv, json and decimal.
millrace_add_plugin(table_jobs table_jobs.cc)
target_compile_options(table_jobs PRIVATE -O0)
add_custom_target(tables_test)
add_dependencies(tables_test table_jobs apps mrrun mrsequential mrpipe mrcoordinator mrworker)

# A test for each class, so that they run side by side.
file(GLOB modules CONFIGURE_DEPENDS *_test.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
foreach(module ${modules})
  file(STRINGS ${module} classes REGEX "^class [A-Za-z]+Test\\(")
  list(TRANSFORM classes REPLACE "^class ([A-Za-z]+).*" "\\1")
  foreach(class ${classes})
    millrace_script_test(tables ${class} python3 -B ${module} -v ${class})
    set_tests_properties(tables.${class} PROPERTIES
                         SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
  endforeach()
endforeach()
