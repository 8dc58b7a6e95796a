#!/usr/bin/env bash
# Runs the tests of the folders that know no gRPC under ASan and UBSan, in
# build-sanitize/. Those of the apps and of commands run whole jobs, and so cover
# src/base and src/program. Without arguments, it then runs tests/threads and
# tests/status under ThreadSanitizer, in build-threads/.
#
#   scripts/test-sanitized.sh [FOLDER]...
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

named=$#
(($#)) || set -- base text records status cli engine schedule state gearman apps commands

install_list test
install_list sanitize
build=$root/build-sanitize
MILLRACE_BUILD=$build CC=clang-19 CXX=clang++-19 \
  "$root/scripts/build.sh" -DCMAKE_BUILD_TYPE=Sanitize "${@/%/_test}"
labels=$(IFS='|' && echo "^($*)\$")
bounded='OneKeyLargerThanMemory|MemoryFollowsTheQueue'
echo "Skipping $bounded: their bounds on memory leave no room for ASan's."
UBSAN_OPTIONS=print_stacktrace=1 run_ctest -L "$labels" -E "$bounded"

((named == 0)) || exit 0
build=$root/build-threads
MILLRACE_BUILD=$build CC=clang-19 CXX=clang++-19 \
  "$root/scripts/build.sh" -DCMAKE_BUILD_TYPE=Threads threads_test status_test
run_ctest -L '^(threads|status)$'
