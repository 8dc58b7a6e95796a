millrace_room(base millrace_sdk millrace_proto absl::status absl::statusor absl::strings
                 absl::cleanup spdlog::spdlog Threads::Threads PkgConfig::libxxhash)
target_compile_definitions(millrace_base PUBLIC MILLRACE_VERSION="${PROJECT_VERSION}")
target_include_directories(millrace_base SYSTEM PUBLIC ${CONCURRENTQUEUE_INCLUDE})
