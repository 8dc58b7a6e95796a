millrace_room(cli millrace_base millrace_proto absl::time CLI11::CLI11)
