# A user's own project, which knows Millrace only as it is installed.
cmake_minimum_required(VERSION 3.16)
project(Lengths CXX)

find_package(Millrace 0.1 REQUIRED)
millrace_add_plugin(lengths lengths.cc)
