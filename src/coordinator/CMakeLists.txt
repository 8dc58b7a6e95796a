add_subdirectory(core)
millrace_library(coordinator millrace_coordinator_core millrace_cli
                 millrace_program millrace_rpc millrace_status
                 absl::random_random)
millrace_program(mrcoordinator millrace_coordinator)
