# What find_package(Millrace) loads: the target Millrace::sdk, the programs as
# Millrace::mrrun and so on, and millrace_add_plugin().
include(${CMAKE_CURRENT_LIST_DIR}/MillraceTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/MillracePlugin.cmake)
