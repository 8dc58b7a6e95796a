# Also built alone under ThreadSanitizer, which cannot see into gRPC. So it takes
# the scheduler's thread without the service around it.
millrace_test(threads millrace_coordinator_setup millrace_gearman_queue)
target_sources(threads_test PRIVATE ${PROJECT_SOURCE_DIR}/src/coordinator/scheduler_thread.cc)
