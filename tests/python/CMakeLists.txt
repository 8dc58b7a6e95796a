# The package, on real processes, checked against plain Python.
millrace_python_tests(python ${MILLRACE_TEST_PYTHON})
