millrace_room(program millrace_base millrace_text millrace_proto)
millrace_room(program/plugin millrace_program ${CMAKE_DL_LIBS})
millrace_room(program/command millrace_program)
millrace_room(program/load millrace_program_plugin millrace_program_command)
