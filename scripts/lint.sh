#!/usr/bin/env bash
# Checks the files that git knows: clang-format and clang-tidy on C++, shellcheck
# on shell, ruff on Python, and mypy on Python outside tests/.
#
#   scripts/lint.sh [FILE or FOLDER]...    (default: everything)
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"

paths=()
for path in "${@:-$root}"; do paths+=("$(realpath "$path")"); done
cd "$root"

failed=()
# check PATTERN COMMAND...: runs it on the files whose paths match.
check() {
  git ls-files "${paths[@]}" | { grep -P "$1" || true; } | xargs -r -d '\n' "${@:2}" ||
    failed+=("${*:2:2}")
}

install_list lint
PATH=$PATH:$build/ruff/bin
if ! command -v ruff >/dev/null; then
  command -v micromamba >/dev/null || die "Debian 12 has no ruff: install it, or micromamba"
  micromamba create -qy -p "$build/ruff" -c conda-forge --override-channels 'ruff=0.16'
fi
use_build millrace_services # clang-tidy reads the generated headers.

check '\.(cc|h|c)$' clang-format-19 --dry-run -Werror
check '\.sh$|^\.ci/run$' shellcheck
check '\.py$' ruff check --quiet
check '\.py$' ruff format --quiet --diff
check '^(?!tests/).*\.py$' mypy --strict
check '\.cc$' python3 scripts/lib/tidy.py "$build"
((${#failed[@]} == 0)) || die "failed: $(printf '%s; ' "${failed[@]}")"
