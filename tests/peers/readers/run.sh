#!/usr/bin/env bash
# DuckDB, pandas and Polars read each kind of output, given only its path. They
# come from conda-forge.
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"

use_build programs apps
readers=$build/readers
if [[ ! -x $readers/bin/python ]]; then
  command -v micromamba >/dev/null || die "it needs micromamba"
  micromamba create -qy -p "$readers" -c conda-forge --override-channels \
    python python-duckdb pandas polars zstandard
fi
MILLRACE_BUILD=$build PYTHONPATH=$root/tests/tables \
  "$readers/bin/python" -B "$(dirname "$0")/readers_test.py" -v
