add_subdirectory(schedule)
add_subdirectory(state)
add_subdirectory(plugins)
millrace_test(coordinator millrace_rpc)
add_dependencies(coordinator_test mrrun mrcoordinator mrworker mrsequential mrpipe app_wc app_sum app_sort
                 moody future_abi)
