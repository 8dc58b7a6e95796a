millrace_room(cli millrace_store absl::time CLI11::CLI11)
