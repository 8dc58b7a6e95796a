#!/usr/bin/env bash
# The tests of MIT's 6.824 MapReduce lab and two more, on real processes. They
# mostly sleep, so they run side by side, each in a folder of its own.
#
#   scripts/test-mr.sh [FILE]...    (default: eight generated texts)
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$(dirname "$0")/lib/jobs.sh"

readonly TESTS=(wc indexer map_parallelism reduce_parallelism job_count
  early_exit crash killed_worker frozen_worker)
readonly PATIENCE=240 # Seconds, for anything at all.

fail() {
  echo "$*"
  exit 1
}

# launch NAME COMMAND...: starts it, and has NAME.exit record its exit status,
# the time, and whether the output was final by then.
launch() {
  # shellcheck disable=SC2016
  start "$1.log" bash -c '"$@"
    echo "$? ${EPOCHREALTIME//[!0-9]/} $(test -e _SUCCESS && echo final)" >"$0.exit"' "$@"
}

start_workers() { # COUNT PLUGIN
  for ((n = 1; n <= $1; n++)); do launch "worker-$n" mrworker "$2"; done
}

# Waits for every process. None may fail, leave before the output is final, or
# stay for more than 1 s after.
finish() {
  wait_until "$PATIENCE" test -s coordinator.exit || fail "the job did not end"
  [[ -e _SUCCESS ]] || fail "the job failed"
  wait_until 10 has_ended "${sessions[@]}" || fail "processes outlived the job"
  local final_at record status exited_at output
  final_at=$(date -r _SUCCESS +%s%6N)
  for record in *.exit; do
    read -r status exited_at output <"$record"
    ((status == 0)) || fail "${record%.exit} exited with status $status"
    [[ $output == final ]] || fail "${record%.exit} exited before the output was final"
    ((exited_at - final_at <= 1000000)) ||
      fail "${record%.exit} stayed for $(((exited_at - final_at) / 1000)) ms after the job"
  done
  [[ -z $(find . -name 'mr-out-*' -newer _SUCCESS) ]] || fail "output changed after _SUCCESS"
}

run_job() { # WORKERS PLUGIN
  launch coordinator mrcoordinator "${inputs[@]}"
  start_workers "$@"
  finish
}

expect_output_of() { # PLUGIN [INPUT]...
  (($# > 1)) || set -- "$1" "${inputs[@]}"
  mrsequential -o expected "$@"
  [[ -s expected/mr-out-0 ]] || fail "mrsequential wrote nothing"
  cmp <(sorted_output .) <(sorted_output expected) || fail "output differs from mrsequential's"
}

# A job this short could end before its last worker had started, so they go first.
run_short_job() { # PLUGIN
  start_workers 3 "$1"
  sleep 1
  launch coordinator mrcoordinator "${inputs[@]}"
  finish
  expect_output_of "$1"
}

test_wc() { run_short_job wc; }

test_indexer() { run_short_job indexer; }

test_map_parallelism() {
  run_job 2 mtiming
  (($(sorted_output . | grep -c '^times-') == 2)) || fail "the maps did not run on 2 workers"
  grep -q '^parallel-.* 2' mr-out-* || fail "no two maps ran at once"
}

test_reduce_parallelism() {
  run_job 2 rtiming
  (($(sorted_output . | grep -c '^[a-j] 2') >= 2)) || fail "no two reduces ran at once"
}

test_job_count() {
  run_job 4 jobcount
  [[ $(sorted_output .) == "a ${#inputs[@]}" ]] ||
    fail "expected ${#inputs[@]} runs of Map, got: $(sorted_output .)"
}

test_early_exit() {
  run_job 3 early_exit
  (($(sorted_output . | grep -c ' 1$') == ${#inputs[@]})) || fail "expected a line for each file"
}

test_crash() {
  run_job 4 crash
  expect_output_of nocrash
}

# Starts a worker, $victim, and returns when it is in the middle of a map.
hold_victim_in_map() {
  HOLD_MAP=map-held launch victim mrworker "$held_wc"
  victim=$session
  wait_until "$PATIENCE" test -e map-held || fail "the worker took no map"
}

test_killed_worker() {
  launch coordinator mrcoordinator "${inputs[@]}"
  hold_victim_in_map
  signal_sessions KILL "$victim"
  start_workers 1 "$held_wc"
  finish
  expect_output_of wc
}

# The job has one map, so nothing but the timeout can take it from the victim.
test_frozen_worker() {
  cat "${inputs[@]}" | gzip -1 >input.gz
  launch coordinator mrcoordinator input.gz
  hold_victim_in_map
  signal_sessions STOP "$victim"
  HOLD_REDUCE=reduce-held start_workers 1 "$held_wc"
  wait_until 30 test -e reduce-held || fail "no other worker took the frozen map over"
  sleep 1
  rm map-held
  signal_sessions CONT "$victim"
  sleep 1 # For its stale attempt to do what harm it can.
  rm reduce-held
  finish
  expect_output_of wc input.gz
}

use_build mrcoordinator mrworker mrsequential apps held_wc
[[ -n ${MILLRACE_BUILD:-} ]] || install_packages procps
held_wc=$build/tests/jobs/held_wc.so

work=$(mktemp -d --tmpdir mr-tmp.XXXXXX)
if (($# == 0)); then
  write_texts "$work/texts"
  set -- "$work"/texts/*
fi
(($# >= 2 && $# <= 64)) || die "give from 2 to 64 files: the tests need a map task for each"
inputs=()
for file; do
  [[ -f $file ]] || die "$file is not a file"
  inputs+=("$(realpath -s -- "$file")")
done

trap 'jobs -p | xargs -r kill 2>/dev/null; wait' EXIT
declare -A runner
for name in "${TESTS[@]}"; do
  mkdir "$work/$name"
  (
    trap kill_all_sessions EXIT
    cd "$work/$name"
    "test_$name"
  ) >"$work/$name/test.log" 2>&1 &
  runner[$name]=$!
done

failed=0
for name in "${TESTS[@]}"; do
  if wait "${runner[$name]}"; then
    echo "--- ${name//_/ } test: PASS"
  else
    tail -n 15 "$work/$name"/*.log
    echo "--- ${name//_/ } test: FAIL"
    failed=1
  fi
done
if ((failed)); then
  echo "*** FAILED SOME TESTS; their files are in $work"
  exit 1
fi
rm -rf "$work"
echo "*** PASSED ALL TESTS"
