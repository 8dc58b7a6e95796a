#!/bin/sh
# Reports requests, errors and bytes for each path in web server logs, in awk.
# Usage: run.sh [MRRUN OPTIONS] INPUT...
# shellcheck disable=SC2016  # The commands' own shell expands $here.
here=$(dirname "$0")
export here
exec mrrun --mapper 'awk -f "$here/map.awk"' --reducer 'awk -f "$here/reduce.awk"' \
  "$@"
