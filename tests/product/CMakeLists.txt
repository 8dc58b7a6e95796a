# What a user meets first: --help, the terminal, the manual and the scripts.
millrace_test(product)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md
     ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page ${pages})
  cmake_path(GET page STEM name)
  millrace_script_test(docs ${name} ${MILLRACE_TEST_PYTHON}
                       ${CMAKE_CURRENT_SOURCE_DIR}/run_examples.py ${page})
  set_tests_properties(docs.${name} PROPERTIES
                       SKIP_REGULAR_EXPRESSION ": 0 examples ran")
endforeach()
