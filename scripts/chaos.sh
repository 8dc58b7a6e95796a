#!/usr/bin/env bash
# Runs jobs while it kills and freezes their processes, and deletes and damages
# their scratch files. Every output must equal mrsequential's.
#
#   scripts/chaos.sh [RUNS [FIRST_SEED [JOB]...]]
#
# The default is 200 runs, from seed 1, of each job in turn.
# A seed fixes the job and the order of the faults. Where they land is up to the
# machine's timing, so a failing run keeps its files.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$(dirname "$0")/lib/jobs.sh"

JOBS=(Index SortedIndex RandomKeys MapOnly Chain Loop) # tests/jobs/chaos_jobs.cc
readonly FAULTS=(kill_worker kill_worker_child freeze_worker kill_coordinator
  freeze_coordinator delete_scratch flip_scratch_bit)
readonly WORKERS=3 FAULTS_PER_RUN=10 PATIENCE=120
# A task may be found damaged only three times before its job fails.
readonly MOST_DAMAGE=3

start_coordinator() {
  # shellcheck disable=SC2016
  start coordinator.log bash -c '"$@"; echo $? >coordinator.exit' - \
    mrcoordinator --resume -o out "${job_options[@]}" "$work/texts" "${later_steps[@]}"
  coordinator=$session
}

start_worker() { # INDEX
  local scratch=()
  ((local_scratch == 0)) || scratch=(--scratch "scratch/$1")
  start "worker-$1.log" mrworker --job out "${scratch[@]}" "$plugin"
  workers[$1]=$session
}

# Each fault gets a random number, and fails if it finds nothing to hit.

kill_worker() { signal_sessions KILL "${workers[$1 % WORKERS]}"; }

kill_worker_child() {
  local children
  children=$(pgrep -P "${workers[$1 % WORKERS]}") || return 1
  xargs kill -KILL <<<"$children" 2>/dev/null
}

kill_coordinator() {
  signal_sessions KILL "$coordinator"
  wait_until "$PATIENCE" has_ended "$coordinator"
  [[ $(cat coordinator.exit 2>/dev/null) != 137 ]] || rm coordinator.exit
}

freeze() { # SESSION NUMBER
  signal_sessions STOP "$1"
  frozen[$1]=$(($(now) + $2 % 1500 * 1000))
}
freeze_worker() { freeze "${workers[$1 % WORKERS]}" "$1"; }
freeze_coordinator() { freeze "$coordinator" "$1"; }

pick_scratch() { # NUMBER FIND_TEST...; sets $file.
  local files
  mapfile -t files < <(find out/.millrace/attempts scratch -type f "${@:2}" 2>/dev/null | sort)
  ((${#files[@]} > 0 && damage < MOST_DAMAGE)) || return 1
  damage=$((damage + 1))
  file=${files[$1 % ${#files[@]}]}
}

delete_scratch() { pick_scratch "$1" && rm -f "$file"; }

# Only in map output, which has NUL bytes. Final output is the user's own bytes,
# and a bit that flips there before the commit is like one that flips after it.
flip_scratch_bit() {
  pick_scratch "$1" -exec grep -qaP '\x00' {} \; -print || return 1
  # shellcheck disable=SC2016
  perl -e 'open F, "+<", $ARGV[0] or exit 1; $at = $ARGV[1] * 7919 % -s F;
    seek F, $at, 0; read F, $byte, 1; seek F, $at, 0;
    print F $byte ^ chr 1 << $ARGV[1] % 8' "$file" "$1"
}

# Wakes the frozen whose time has come, and replaces the dead.
revive() {
  local id
  for id in "${!frozen[@]}"; do
    if (($(now) >= frozen[id])); then
      signal_sessions CONT "$id"
      unset "frozen[id]"
    fi
  done
  for ((id = 0; id < WORKERS; id++)); do
    kill -0 "${workers[id]}" 2>/dev/null || start_worker "$id"
  done
  if ! kill -0 "$coordinator" 2>/dev/null && [[ ! -e coordinator.exit ]]; then
    start_coordinator
  fi
}

# The output in FOLDER, sorted unless the job promises an order.
result() {
  case $job in
    SortedIndex | MapOnly) cat "$1"/mr-out-* ;;
    *) sorted_output "$1" ;;
  esac
}

check_output() {
  cmp <(result out) <(result "$work/$job") || die "the output differs from mrsequential's"
}

run() { # SEED
  RANDOM=$1
  job=${JOBS[$1 % ${#JOBS[@]}]}
  plugin=$build/tests/jobs/chaos_$job.so
  later_steps=()
  [[ $job != Chain ]] || later_steps=(--then --mapper cat --reducer cat --total-order -r 3
    --then "$build/tests/jobs/chaos_Index.so" -r 4)
  [[ -d $work/$job ]] || mrsequential -o "$work/$job" "$plugin" "$work/texts" "${later_steps[@]}"
  job_options=(--task-timeout 700ms --split-size $((16 + RANDOM % 32))K -r $((3 + RANDOM % 20)))
  # Longer jobs have fewer tasks in a stage, and spread their faults more thinly.
  local longest_pause=20
  [[ $job != Chain && $job != Loop ]] || job_options[5]=$((2 + RANDOM % 4)) longest_pause=30
  ((RANDOM % 3)) || job_options+=(--listen 127.0.0.1:0)
  local_scratch=$((RANDOM % 3 == 0))
  damage=0 frozen=() workers=()

  start_coordinator
  for ((n = 0; n < WORKERS; n++)); do start_worker "$n"; done
  local faults=0 deadline=$((SECONDS + PATIENCE)) fault number pause
  while [[ ! -s coordinator.exit ]]; do
    ((SECONDS < deadline)) || die "the job did not end"
    pause=$((RANDOM % longest_pause)) fault=${FAULTS[RANDOM % ${#FAULTS[@]}]} number=$RANDOM
    sleep "${pause}e-2"
    if ((faults < FAULTS_PER_RUN)) && "$fault" "$number"; then
      faults=$((faults + 1))
      echo "$(now) $fault $number" >>faults.log
    fi
    if [[ -e out/_SUCCESS ]]; then
      check_output
      [[ -e out/.millrace ]] || ! has_ended "$coordinator" || break
    fi
    revive
  done
  if [[ -s coordinator.exit && $(<coordinator.exit) != 0 ]]; then
    die "the coordinator exited with status $(<coordinator.exit)"
  fi
  # Those who wake late must leave the result alone.
  for id in "${!frozen[@]}"; do signal_sessions CONT "$id"; done
  wait_until 1 has_ended "${workers[@]}" || true
  [[ -e out/_SUCCESS ]] || die "there is no _SUCCESS"
  check_output
  echo "seed $1: $job survived $faults faults"
}

runs=${1:-200} first=${2:-1}
[[ $runs$first =~ ^[0-9]+$ ]] || die "usage: $0 [RUNS [FIRST_SEED [JOB]...]]"
(($# < 3)) || JOBS=("${@:3}")
use_build mrcoordinator mrworker mrsequential chaos_jobs
[[ -n ${MILLRACE_BUILD:-} ]] || install_packages procps
work=$(mktemp -d --tmpdir mr-tmp.XXXXXX)
write_texts "$work/texts"

failed=0
for ((seed = first; seed < first + runs; seed++)); do
  mkdir "$work/$seed"
  (
    trap kill_all_sessions EXIT
    cd "$work/$seed"
    run "$seed"
  ) &
  trap 'kill $! 2>/dev/null' EXIT
  if wait $!; then
    rm -rf "${work:?}/$seed"
  else
    tail -n 12 "$work/$seed"/*.log
    echo "seed $seed FAILED; its files are in $work/$seed"
    failed=$((failed + 1))
  fi
  trap - EXIT
done
echo "$((runs - failed)) passed, $failed failed"
((failed == 0)) && rm -rf "$work"
