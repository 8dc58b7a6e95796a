# The package, on real processes, checked against plain Python. Debian's Python is
# the one that has Debian's cloudpickle.
find_program(MILLRACE_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
millrace_python_tests(python ${MILLRACE_TEST_PYTHON})
