# Jobs of several steps, on real processes.
millrace_test(chains)
add_dependencies(chains_test mrrun mrcoordinator mrworker mrsequential mrpipe apps examples)

# As a user's own g++ builds them, with all their symbols visible.
foreach(name red blue joined mismatched)
  millrace_add_plugin(chain_${name} steps.cc)
  target_compile_definitions(chain_${name} PRIVATE NAME="${name}" PLUGIN_${name})
  target_compile_options(chain_${name} PRIVATE -O0)
  set_target_properties(chain_${name} PROPERTIES OUTPUT_NAME ${name}
                        CXX_VISIBILITY_PRESET default)
  add_dependencies(chains_test chain_${name})
endforeach()
