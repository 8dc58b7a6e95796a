#!/usr/bin/env bash
# Builds what word count needs, runs it, and shows the ten commonest words.
#
#   scripts/demo.sh [FILE or FOLDER]...    (default: Millrace's own files)
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

use_build mrrun app_wc
(($#)) || set -- "$root"/{*.md,docs/*.md,include,src}

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
mrrun -o "$out" wc "$@"
echo "The ten commonest words:"
LC_ALL=C sort -k2,2nr -k1,1 "$out"/mr-out-* | awk 'NR <= 10 { printf "%10s  %s\n", $2, $1 }'
printf '\nTo keep the whole result:\n  %q -o counts wc FILE...\n' "$build/bin/mrrun"
