millrace_room(engine/format millrace_program millrace_records_format PkgConfig::liblz4)
millrace_room(engine/collect millrace_engine_format)
millrace_room(engine/sort millrace_engine_format PkgConfig::libhwy-contrib)
millrace_room(engine/task millrace_engine_collect millrace_engine_sort
  millrace_records_output)
