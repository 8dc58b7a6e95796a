millrace_room(store millrace_base millrace_proto absl::random_random)
