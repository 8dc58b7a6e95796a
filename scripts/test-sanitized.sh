#!/usr/bin/env bash
# Runs the tests of the folders that know no gRPC under ASan and UBSan, in
# build-sanitize/.
#
#   scripts/test-sanitized.sh [FOLDER]...
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

(($#)) || set -- base text records program status cli engine apps gearman

install_list test
install_list sanitize
build=$root/build-sanitize
MILLRACE_BUILD=$build CC=clang-19 CXX=clang++-19 \
  "$root/scripts/build.sh" -DCMAKE_BUILD_TYPE=Sanitize "${@/%/_test}"
labels=$(IFS='|' && echo "^($*)\$")
UBSAN_OPTIONS=print_stacktrace=1 run_ctest -L "$labels"
