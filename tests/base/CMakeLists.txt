millrace_test(base)
