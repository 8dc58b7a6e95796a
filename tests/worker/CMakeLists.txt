millrace_test(worker millrace_worker)
target_sources(worker_test PRIVATE scripted_coordinator.cc)

foreach(plugin obedient echo_pairs crash_at_load)
  add_library(worker_test_${plugin} MODULE plugins/${plugin}.cc)
  target_link_libraries(worker_test_${plugin} PRIVATE millrace_sdk)
  target_compile_options(worker_test_${plugin} PRIVATE -O0)
  set_target_properties(worker_test_${plugin} PROPERTIES PREFIX "" OUTPUT_NAME ${plugin})
  add_dependencies(worker_test worker_test_${plugin})
endforeach()
target_compile_definitions(worker_test PRIVATE
  WORKER_TEST_PLUGINS="${CMAKE_CURRENT_BINARY_DIR}")
