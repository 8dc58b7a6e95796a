millrace_test(worker millrace_worker)
target_sources(worker_test PRIVATE scripted_coordinator.cc)
target_compile_definitions(worker_test PRIVATE
  WORKER_TEST_PLUGINS="${CMAKE_CURRENT_BINARY_DIR}")

foreach(plugin obedient echo_pairs gated_sort crash_at_load)
  millrace_add_plugin(${plugin} plugins/${plugin}.cc)
  add_dependencies(worker_test ${plugin})
endforeach()
