millrace_library(program millrace_base millrace_text millrace_proto
                 PkgConfig::libxxhash ${CMAKE_DL_LIBS})
