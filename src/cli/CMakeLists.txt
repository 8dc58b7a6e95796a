millrace_library(cli millrace_base millrace_proto absl::time CLI11::CLI11)
