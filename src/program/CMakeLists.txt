millrace_library(program millrace_base millrace_text millrace_proto
                 ${CMAKE_DL_LIBS})
