#!/bin/sh
# Counts words, in Python.
# Usage: run.sh [MRRUN OPTIONS] INPUT...
# shellcheck disable=SC2016  # The commands' own shell expands $here.
here=$(dirname "$0")
export here
exec mrrun --mapper 'python3 "$here/split_words.py"' --combiner 'python3 "$here/add_counts.py"' \
  --reducer 'python3 "$here/add_counts.py"' "$@"
