millrace_library(base millrace_sdk absl::status absl::statusor absl::strings
                 absl::cleanup spdlog::spdlog Threads::Threads PkgConfig::libxxhash)
target_compile_definitions(millrace_base PUBLIC MILLRACE_VERSION="${PROJECT_VERSION}")
