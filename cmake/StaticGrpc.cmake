# Links gRPC, Protocol Buffers and Abseil statically. As shared libraries they
# are some fifty files, and loading them takes a quarter of a small job's time.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "^(absl|protobuf|PkgConfig)::")
# The app grep is a shared object, which cannot hold static libraries. gRPC has an
# RE2 of its own: a shared one would load a second Abseil into the programs.
list(REMOVE_ITEM imported PkgConfig::re2)
set(names "absl_[a-z0-9_]+|grpc[+]*|gpr|upb|re2|address_sorting|protobuf")
foreach(target ${imported})
  foreach(property IMPORTED_LOCATION IMPORTED_LOCATION_NONE
                   IMPORTED_LOCATION_RELEASE INTERFACE_LINK_LIBRARIES)
    get_target_property(files ${target} ${property})
    if(files)
      string(REGEX REPLACE "(/lib(${names}))\\.so[.0-9]*" "\\1.a" files "${files}")
      set_target_properties(${target} PROPERTIES ${property} "${files}")
    endif()
  endforeach()
endforeach()
