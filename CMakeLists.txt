cmake_minimum_required(VERSION 3.25)
project(Millrace VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Fast, simple and safe MapReduce for one to twenty machines")

option(MILLRACE_TESTS "Build the tests and benchmark programs" ON)
option(MILLRACE_STATIC_GRPC "Link gRPC statically, for a faster start" ON)
option(MILLRACE_WERROR "Treat warnings as errors" OFF)

include(cmake/BuildTypes.cmake)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${MILLRACE_WERROR}>:-Werror>)
# Every shared library that a program loads adds to each job's start-up time.
add_link_options(LINKER:--as-needed)

include(cmake/Dependencies.cmake)
if(MILLRACE_STATIC_GRPC)
  include(cmake/StaticGrpc.cmake)
endif()
include(cmake/MillracePlugin.cmake)
include(cmake/Targets.cmake)

add_library(millrace_sdk INTERFACE)
add_library(Millrace::sdk ALIAS millrace_sdk)
set_target_properties(millrace_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(millrace_sdk INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(millrace_sdk INTERFACE cxx_std_17)

add_subdirectory(proto)
foreach(folder base text store records program rpc status cli engine coordinator
               worker gearman tools apps python)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(examples)

if(MILLRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

include(cmake/Packaging.cmake)
