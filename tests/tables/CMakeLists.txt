# Tables, on real processes, checked against Python's csv, json and decimal.
millrace_add_plugin(table_jobs table_jobs.cc)
target_compile_options(table_jobs PRIVATE -O0)
add_custom_target(tables_test)
add_dependencies(tables_test table_jobs apps mrrun mrsequential mrpipe mrcoordinator mrworker)

millrace_python_tests(tables python3)
