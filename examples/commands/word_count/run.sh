#!/bin/sh
# Counts words, in Python.
# Usage: run.sh [MRRUN OPTIONS] INPUT...
# shellcheck disable=SC2016  # The commands' own shell expands $here.
here=$(dirname "$0")
export here
exec mrrun --mapper 'python3 "$here/map.py"' --combiner 'python3 "$here/reduce.py"' \
  --reducer 'python3 "$here/reduce.py"' "$@"
