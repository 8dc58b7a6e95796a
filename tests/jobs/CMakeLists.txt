# Whole jobs on real processes, driven by the scripts, and their plugins.
add_compile_options(-O0)
millrace_add_plugin(held_wc held_wc.cc)
add_custom_target(chaos_jobs)
foreach(job Index SortedIndex RandomKeys MapOnly Chain Loop)
  millrace_add_plugin(chaos_${job} chaos_jobs.cc)
  target_compile_definitions(chaos_${job} PRIVATE CHAOS_JOB=${job} CHAOS_${job})
  add_dependencies(chaos_jobs chaos_${job})
endforeach()

millrace_script_test(jobs lab ${PROJECT_SOURCE_DIR}/scripts/test-mr.sh)
millrace_script_test(jobs chaos ${PROJECT_SOURCE_DIR}/scripts/chaos.sh 8)
# The longest sleepers start first.
set_tests_properties(jobs.lab jobs.chaos PROPERTIES COST 1000)
