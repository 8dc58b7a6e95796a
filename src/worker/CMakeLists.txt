millrace_library(worker millrace_engine millrace_program millrace_rpc
                 absl::random_random)
millrace_program(mrworker millrace_worker millrace_cli)
