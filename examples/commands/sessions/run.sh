#!/bin/sh
# Cuts USER<TAB>SECONDS<TAB>PAGE clicks into sessions, by a secondary sort.
# Usage: run.sh [MRRUN OPTIONS] INPUT...
# shellcheck disable=SC2016  # The commands' own shell expands $here.
here=$(dirname "$0")
export here
exec mrrun --mapper cat --reducer 'python3 "$here/cut_sessions.py"' \
  --key-fields 2 --partition-fields 1 --sort '-k1,1 -k2,2n' "$@"
