# Whole jobs on a file system of the tests' own.
pkg_check_modules(fuse3 REQUIRED QUIET IMPORTED_TARGET fuse3)
millrace_test(mounts PkgConfig::fuse3)
target_sources(mounts_test PRIVATE test_mount.cc)
target_compile_definitions(mounts_test PRIVATE FUSE_USE_VERSION=31)
add_dependencies(mounts_test mrrun mrcoordinator mrworker mrsequential apps)
