millrace_test(status millrace_status nlohmann_json::nlohmann_json)

# For tests/peers/chromium.
add_executable(large_report large_report_main.cc)
target_compile_options(large_report PRIVATE -O0)
target_link_libraries(large_report PRIVATE millrace_status)
set_target_properties(large_report PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
