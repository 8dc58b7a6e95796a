# Compiles each NAME.proto into proto/NAME.pb.h, and with GRPC its services too.
function(millrace_proto_library target)
  cmake_parse_arguments(arg GRPC "" "" ${ARGN})
  file(GLOB all_protos CONFIGURE_DEPENDS *.proto)
  add_library(${target} STATIC)
  foreach(name ${arg_UNPARSED_ARGUMENTS})
    set(stem ${PROJECT_BINARY_DIR}/generated/proto/${name})
    set(outputs ${stem}.pb.cc ${stem}.pb.h)
    set(flags --cpp_out=${PROJECT_BINARY_DIR}/generated)
    if(arg_GRPC)
      list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      list(APPEND flags --grpc_out=${PROJECT_BINARY_DIR}/generated
           --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    endif()
    add_custom_command(OUTPUT ${outputs}
      COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} ${flags}
              ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
      DEPENDS ${all_protos})
    target_sources(${target} PRIVATE ${outputs})
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
  target_compile_options(${target} PRIVATE -w)
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
millrace_proto_library(millrace_proto address commands job journal python task)
millrace_proto_library(millrace_services GRPC coordinator shuffle)
target_link_libraries(millrace_services PUBLIC millrace_proto PkgConfig::grpc++)
