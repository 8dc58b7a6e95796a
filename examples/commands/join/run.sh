#!/bin/sh
# Joins orders to their customers, telling the two apart by the file's name.
# Usage: run.sh [MRRUN OPTIONS] INPUT...
# shellcheck disable=SC2016  # The commands' own shell expands $here.
here=$(dirname "$0")
export here
exec mrrun --mapper 'python3 "$here/tag_rows.py"' --reducer 'python3 "$here/match_rows.py"' \
  --key-fields 2 --partition-fields 1 "$@"
