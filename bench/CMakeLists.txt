# What run.py needs beside the product, in build/bench.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
millrace_program(generate fmt::fmt Threads::Threads)
millrace_program(digest fmt::fmt)
millrace_add_plugin(uncombined_sum uncombined_sum.cc)
add_dependencies(programs uncombined_sum)
millrace_add_plugin(traced_wc traced_wc.cc)
add_dependencies(programs traced_wc)
millrace_program(gearman_load millrace_gearman)
