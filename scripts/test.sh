#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test but those with heavy
# peers (scripts/test-peers.sh).
#
#   scripts/test.sh [-DNAME=VALUE]... [CTEST OPTION]...    for example: -L engine
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

options=()
while [[ ${1:-} == -D*=* ]]; do
  options+=("$1")
  shift
done

install_list test
"$root/scripts/build.sh" "${options[@]}" all
run_ctest "$@"
