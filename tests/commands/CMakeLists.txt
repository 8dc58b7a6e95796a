millrace_test(commands millrace_base)
add_dependencies(commands_test mrrun mrcoordinator mrworker mrpipe apps)
