# Finds the libraries. scripts/lib/packages.txt lists the Debian packages that hold them.
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

find_package(PkgConfig REQUIRED)
# gRPC's description names RE2, but not the libraries that a static RE2 needs.
pkg_check_modules(grpc++ REQUIRED QUIET IMPORTED_TARGET GLOBAL grpc++ re2)
foreach(module libxxhash libhwy libhwy-contrib icu-uc re2 zlib libisal
               libzstd liblz4 liblzma libcrypto simdjson)
  pkg_check_modules(${module} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${module})
endforeach()
find_package(BZip2 REQUIRED)
find_path(CONCURRENTQUEUE_INCLUDE blockingconcurrentqueue.h REQUIRED
          PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel)
# Static if possible, so that a job without --http does not pay to load it.
find_library(LIBEVENT NAMES libevent.a event REQUIRED)
