millrace_test(engine millrace_engine_task millrace_program_plugin
              millrace_records_listing)
add_dependencies(engine_test mrsequential app_wc app_sort app_sum app_uniq)

foreach(shape Listing Concatenating Least Mixed Sessions FixedGroups Partitioned
              MapOnly Faulty Waiting)
  millrace_add_plugin(shape_${shape} plugins/shapes.cc)
  target_compile_definitions(shape_${shape} PRIVATE SHAPE=${shape})
  target_compile_options(shape_${shape} PRIVATE -O0)
  add_dependencies(engine_test shape_${shape})
endforeach()
