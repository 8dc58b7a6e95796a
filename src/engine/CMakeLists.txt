millrace_room(engine/format millrace_program millrace_records_format PkgConfig::liblz4)
millrace_room(engine/collect millrace_engine_format)
millrace_room(engine/sort millrace_engine_format ${CMAKE_DL_LIBS})
millrace_room(engine/task millrace_engine_collect millrace_engine_sort
  millrace_records_output)

add_library(vector_sort MODULE sort/module/vector_sort.cc)
target_link_libraries(vector_sort PRIVATE PkgConfig::libhwy-contrib)
set_target_properties(vector_sort PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/millrace)
add_dependencies(millrace_engine_sort vector_sort)
install(TARGETS vector_sort DESTINATION lib/millrace)
