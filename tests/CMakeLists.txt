find_package(GTest REQUIRED)
include(GoogleTest)
# Debian's is the one that has Debian's cloudpickle.
find_program(MILLRACE_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
