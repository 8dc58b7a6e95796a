#!/usr/bin/env bash
# Runs plugins under real Spark through mrpipe, and compares with mrsequential.
# Spark is installed from conda-forge into $SPARK_ENV (default BUILD/spark).
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"
command -v java >/dev/null || install_packages default-jre-headless
use_build all

spark=${SPARK_ENV:-$build/spark}
if [[ ! -x $spark/bin/spark-submit ]]; then
  command -v micromamba >/dev/null || die "micromamba is needed to install Spark"
  micromamba create -qy -p "$spark" -c conda-forge --override-channels pyspark
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir words
"$build/bench/generate" words words 8000000 4
SPARK_LOCAL_IP=127.0.0.1 PYSPARK_PYTHON=$spark/bin/python LC_ALL=C.UTF-8 \
  "$spark/bin/python" "$root/tests/peers/spark/pipe_jobs.py" \
  "$build/tests/worker/echo_pairs.so"
