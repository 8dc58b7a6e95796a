#!/usr/bin/env bash
# Runs tests/fuzz/NAME_fuzz.cc under libFuzzer, ASan and UBSan. The corpus, and
# any input that fails, stay in build-fuzz/corpus.
#
#   scripts/fuzz.sh NAME SECONDS [LIBFUZZER OPTION]...
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

if (($# < 2)) || [[ ! -f $root/tests/fuzz/$1_fuzz.cc ]]; then
  echo "usage: $0 NAME SECONDS" >&2
  echo "names: $(basename -s _fuzz.cc "$root"/tests/fuzz/*_fuzz.cc | xargs)" >&2
  exit 2
fi
name=$1 seconds=$2
shift 2

install_list sanitize
build=$root/build-fuzz
MILLRACE_BUILD=$build CC=clang-19 CXX=clang++-19 \
  "$root/scripts/build.sh" -DCMAKE_BUILD_TYPE=Fuzz "${name}_fuzz"
corpus=$build/corpus/$name
mkdir -p "$corpus"
exec "$build/tests/fuzz/${name}_fuzz" -max_total_time="$seconds" \
  -artifact_prefix="$corpus-" -print_final_stats=1 "$@" "$corpus"
