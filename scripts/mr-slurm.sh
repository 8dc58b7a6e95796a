#!/bin/bash
# Runs one Millrace job across a Slurm allocation, and resumes it if Slurm
# requeues it. See docs/cluster.md.
#
#SBATCH --job-name=millrace
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --ntasks-per-node=1
set -euo pipefail

usage() {
  cat >&2 <<'END'
Usage: sbatch [SLURM OPTIONS] mr-slurm.sh [OPTIONS] OUTPUT [PLUGIN] -- [JOB OPTIONS] INPUT...

What follows -- goes to mrcoordinator. Leave PLUGIN out for a job of commands.
  -j N               worker processes on each node (default: its allocated CPUs)
  --memory SIZE      for each worker process
  --scratch DIR      a folder on each node's own disk, for map output
  --listen HOST:PORT where the coordinator listens (default 0.0.0.0:0)

Example: sbatch -N 4 -c 16 mr-slurm.sh --scratch /tmp out wc -- logs/
END
  exit "$1"
}

listen=0.0.0.0:0
processes=
worker=()
positional=()
while [[ $# -gt 0 && $1 != -- ]]; do
  case $1 in
    -h | --help) usage 0 ;;
    -j | --listen | --memory | --scratch)
      [[ $# -ge 2 ]] || usage 2
      case $1 in
        -j) processes=$2 ;;
        --listen) listen=$2 ;;
        *) worker+=("$1" "$2") ;;
      esac
      shift
      ;;
    -*) usage 2 ;;
    *) positional+=("$1") ;;
  esac
  shift
done
[[ $# -ge 2 && ${#positional[@]} -ge 1 && ${#positional[@]} -le 2 ]] || usage 2
shift
output=${positional[0]}
worker+=(--job "$output" "${positional[@]:1}")

if [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "mr-slurm.sh: error: this is not a Slurm job; start it with sbatch" >&2
  exit 2
fi

job=(-o "$output" --listen "$listen")
if [[ ${SLURM_RESTART_COUNT:-0} -gt 0 ]]; then
  [[ " $* " == *" --resume "* ]] || job+=(--resume)
fi

# A requeued job finds the address file of its earlier run, which is no sign
# that this coordinator is up.
address_stamp() { stat -c '%i %y' "$output/.millrace/address" 2>/dev/null || true; }
stale=$(address_stamp)
mrcoordinator "${job[@]}" "$@" &
coordinator=$!
trap 'kill "$coordinator" 2>/dev/null || true; wait "$coordinator"; exit 143' TERM
while [[ -d /proc/$coordinator ]]; do
  stamp=$(address_stamp)
  [[ -z $stamp || $stamp == "$stale" ]] || break
  sleep 0.1
done
if [[ ! -d /proc/$coordinator ]]; then
  wait "$coordinator"
  exit
fi

# One supervisor on each node. The job outlives any of them, but not all.
# shellcheck disable=SC2016  # Each node expands its own variables.
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole --cpu-bind=none \
  --no-kill --kill-on-bad-exit=0 --wait=0 \
  bash -c 'exec mrworker -j "${0:-$SLURM_CPUS_ON_NODE}" "$@"' "$processes" "${worker[@]}" &
wait $! || {
  # A coordinator whose job has ended is gone within a second of its workers.
  timeout 5 tail --pid="$coordinator" -s 0.1 -f /dev/null || {
    echo "mr-slurm.sh: error: no worker is left; stopping the job" >&2
    kill "$coordinator"
  }
}
wait "$coordinator"
