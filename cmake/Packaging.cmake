# `cmake --install` and the Debian package. The layout is the same under every
# prefix, because the programs find the apps at ../lib/millrace/apps.
include(CMakePackageConfigHelpers)

install(TARGETS millrace_sdk EXPORT MillraceTargets)
install(DIRECTORY include/millrace DESTINATION include)

get_property(folders DIRECTORY PROPERTY SUBDIRECTORIES)
list(FILTER folders INCLUDE REGEX "/src/[a-z]+$")
foreach(folder ${folders})
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
      install(TARGETS ${target} EXPORT MillraceTargets DESTINATION bin)
    endif()
  endforeach()
endforeach()

install(PROGRAMS scripts/mr-slurm.sh DESTINATION bin)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/millrace)
install(DIRECTORY docs examples DESTINATION share/doc/millrace
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE
        PATTERN CMakeLists.txt EXCLUDE)

# The notices of the libraries that are compiled into the programs.
foreach(library grpc++ protobuf absl re2 event cli11 concurrentqueue asio hwy)
  install(FILES /usr/share/doc/lib${library}-dev/copyright OPTIONAL
          DESTINATION share/doc/millrace/third-party RENAME ${library})
endforeach()

write_basic_package_version_file(MillraceConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/MillraceConfig.cmake cmake/MillracePlugin.cmake
              ${PROJECT_BINARY_DIR}/MillraceConfigVersion.cmake
        DESTINATION lib/cmake/Millrace)
install(EXPORT MillraceTargets NAMESPACE Millrace:: DESTINATION lib/cmake/Millrace)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME millrace)
set(CPACK_PACKAGE_CONTACT "The Millrace project" CACHE STRING
    "The Debian package's Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, cmake")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Runs C++ plugins or shell commands over more data than a pipeline handles.")
include(CPack)
