millrace_room(program millrace_base millrace_text millrace_proto)
millrace_room(program/plugin millrace_program millrace_store ${CMAKE_DL_LIBS})
millrace_room(program/command millrace_program)
millrace_room(program/python millrace_program)
millrace_room(program/load millrace_program_plugin millrace_program_command
  millrace_program_python)
