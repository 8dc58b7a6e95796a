#!/usr/bin/env bash
# Installs the Debian packages that are missing, and builds into build/.
#
#   scripts/build.sh [-DNAME=VALUE]... [TARGET]...
#
# Without a target it builds everything but the tests.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

options=()
while [[ ${1:-} == -D* ]]; do
  options+=("$1")
  shift
done
(($#)) || set -- programs apps examples python_package

install_list build
if [[ ! -f $build/build.ninja && ! -f $build/Makefile ]]; then
  options+=(-G Ninja)
fi
if ((${#options[@]})); then
  cmake -S "$root" -B "$build" --log-level=WARNING "${options[@]}"
fi
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"
