millrace_library(store millrace_base millrace_proto absl::random_random)
