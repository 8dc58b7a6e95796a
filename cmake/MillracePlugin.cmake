# millrace_add_plugin(NAME SOURCE...) builds NAME.so, which mrrun can load. NAME
# is an ordinary target, so it may link libraries of its own.
function(millrace_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE Millrace::sdk)
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
  # With no build type CMake does not optimise, and Map is a job's inner loop.
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()
