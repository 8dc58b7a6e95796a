# The package, which works from build/python. Its one module serves every
# CPython from 3.10 on.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${PROJECT_BINARY_DIR}/python/millrace)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(python_module MODULE ${sources})
# As one unit, so that the loops can inline the codecs.
millrace_compile_together(python_module ${sources})
set_target_properties(python_module PROPERTIES
  OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
  CXX_VISIBILITY_PRESET hidden)
target_include_directories(python_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(python_module PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_compile_options(python_module PRIVATE -fno-plt $<$<CONFIG:Release>:-O3>)
target_link_libraries(python_module PRIVATE Millrace::sdk Python::Module)
# If it loaded the system's libstdc++, a conda environment's libraries would get
# that in place of their own, newer one.
target_link_options(python_module PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--exclude-libs,ALL)

file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
file(GLOB files CONFIGURE_DEPENDS millrace/*.py millrace/*.pyi millrace/py.typed)
set(copies)
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  add_custom_command(OUTPUT ${package}/${name} DEPENDS ${file} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${file} ${package}/${name})
  list(APPEND copies ${package}/${name})
endforeach()
# Under PYTHONDONTWRITEBYTECODE, each job would otherwise compile them twice.
add_custom_command(OUTPUT compiled DEPENDS ${copies} VERBATIM
                   COMMAND Python::Interpreter -m compileall -fql ${package}
                   COMMAND ${CMAKE_COMMAND} -E touch compiled)
add_custom_target(python_package ALL DEPENDS compiled)
add_dependencies(python_package python_module mrrun)

# In a wheel the prefix is the package's folder; see pyproject.toml.
if(SKBUILD)
  install(TARGETS python_module DESTINATION .)
endif()
