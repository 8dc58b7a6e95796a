#!/usr/bin/env bash
# Runs the pagerank app round after round, until no node's rank moves.
#
# Usage: pagerank.sh OUTPUT EDGES...
# EDGES hold `source target` lines. OUTPUT/mr-out-* will hold
# `node<TAB>rank<TAB>targets`, with ranks that average 1. Set DAMPING (0.85),
# TOLERANCE (1e-6) and MAX_ROUNDS (200) in the environment.
set -euo pipefail

if (($# < 2)); then
  sed -n '2,7s/^# \?//p' "$0" >&2
  exit 2
fi
output=${1%/}
shift
# Find mrrun beside this script once it is installed, or in the build tree.
here=$(dirname "$(readlink -f "$0")")
PATH=$PATH:$here:$here/../build/bin

if [[ -e $output ]]; then
  echo "pagerank.sh: $output already exists" >&2
  exit 1
fi
rounds=$(mktemp -d "$output.rounds-XXXXXX")
trap 'rm -rf "$rounds"' EXIT

# A counter of the last round; one that was never bumped is 0.
counter() {
  sed -n "s/.*\"counters\":{[^}]*\"$1\":\([0-9]*\).*/\1/p" "$rounds/report.json" |
    grep . || echo 0
}

run_round() {
  mrrun --quiet -o "$rounds/$round" --report "$rounds/report.json" \
    -D "round=$round" -D "damping=${DAMPING:-0.85}" \
    -D "tolerance=${TOLERANCE:-1e-6}" pagerank "$@"
}

round=0
run_round "$@"
while (($(counter unsettled) > 0)); do
  if ((++round > ${MAX_ROUNDS:-200})); then
    echo "pagerank.sh: not settled after $((round - 1)) rounds" >&2
    exit 1
  fi
  run_round -D "nodes=$(counter nodes)" -D "dangling=$(counter dangling)" \
    "$rounds/$((round - 1))"
  rm -r "${rounds:?}/$((round - 1))"
  echo "round $round: $(counter unsettled) of $(counter nodes) nodes still moving" >&2
done
mv "$rounds/$round" "$output"
