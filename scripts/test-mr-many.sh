#!/usr/bin/env bash
# Repeats scripts/test-mr.sh, and stops at the first failure.
#
#   scripts/test-mr-many.sh TRIALS [FILE]...
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

if [[ ! ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 TRIALS [FILE]..." >&2
  exit 2
fi
trials=$1
shift

for ((trial = 1; trial <= trials; trial++)); do
  echo "*** Trial $trial of $trials."
  "$root/scripts/test-mr.sh" "$@" || {
    echo "*** FAILED TESTS IN TRIAL $trial"
    exit 1
  }
  export MILLRACE_BUILD=$build
done
echo "*** PASSED ALL $trials TESTING TRIALS"
