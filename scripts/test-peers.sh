#!/usr/bin/env bash
# Runs the tests with heavy peers. Each installs and starts what it needs, and
# several need root or sudo.
#
#   scripts/test-peers.sh [NAME]...    (default: every folder in tests/peers)
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

if (($# == 0)); then
  for script in "$root"/tests/peers/*/run.sh; do
    set -- "$@" "$(basename "$(dirname "$script")")"
  done
fi
for name; do
  [[ -f $root/tests/peers/$name/run.sh ]] || die "there is no tests/peers/$name/run.sh"
done

install_list test
use_build all
failed=0
verdicts=()
for name; do
  echo "*** Starting $name test."
  if MILLRACE_BUILD=$build bash "$root/tests/peers/$name/run.sh"; then
    verdicts+=("--- $name test: PASS")
  else
    verdicts+=("--- $name test: FAIL")
    failed=$((failed + 1))
  fi
done
printf '%s\n' "${verdicts[@]}" "$(($# - failed)) passed, $failed failed"
((failed == 0))
