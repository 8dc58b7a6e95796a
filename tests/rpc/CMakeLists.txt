millrace_test(rpc millrace_rpc)
