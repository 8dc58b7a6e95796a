millrace_room(worker millrace_engine_task millrace_program_load millrace_cli
  millrace_rpc absl::random_random)
millrace_program(mrworker millrace_worker)
