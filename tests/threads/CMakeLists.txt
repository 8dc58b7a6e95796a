# Also built alone under ThreadSanitizer, which cannot see into gRPC. So it takes
# the scheduler's thread and the planner without the service and the programs.
millrace_test(threads millrace_coordinator_state millrace_gearman_queue)
foreach(source coordinator/scheduler_thread coordinator/setup/plan
               coordinator/setup/row_formats engine/task/fit_step)
  target_sources(threads_test PRIVATE ${PROJECT_SOURCE_DIR}/src/${source}.cc)
endforeach()
