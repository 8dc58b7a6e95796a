#!/usr/bin/env bash
# The package in each kind of Python that people have: conda's, from 3.10 on, with
# ssl, NumPy, pyarrow and a Jupyter kernel; and virtualenvs, from a wheel and from
# git, once the build tree is gone. They come from conda-forge.
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"
here=$(realpath "$(dirname "$0")")

# conda_python VERSION PACKAGE...: prints its path.
conda_python() {
  local prefix=$build/conda-$1
  if [[ ! -x $prefix/bin/python ]]; then
    command -v micromamba >/dev/null || die "it needs micromamba"
    micromamba create -qy -p "$prefix" -c conda-forge --override-channels \
      "python=$1" cloudpickle "${@:2}" >&2
  fi
  echo "$prefix/bin/python"
}

# try_out NAME WHAT: installs it into a new virtualenv, and runs the README's job.
try_out() {
  "$python" -m venv --system-site-packages "$work/$1"
  "$work/$1/bin/pip" install -q --no-index --no-build-isolation "$2"
  rm -rf "$work/clone"
  mkdir "$work/$1-job"
  sed -n '/^<!-- file top_words.py -->$/,/^```$/p' "$root/README.md" |
    sed '1,2d;$d' >"$work/$1-job/top_words.py"
  env -i -C "$work/$1-job" PATH="$work/$1/bin:/usr/bin:/bin" bash -euxo pipefail <<'SCRIPT'
    mkdir books
    echo 'to be or not to be to' >books/text
    python top_words.py | grep -F "[('to', 3), ('be', 2)"
    mrrun -o - sort books --then wc | grep -x 'to 3'
SCRIPT
}

use_build python_package
export MILLRACE_BUILD=$build
for version in 3.10 3.12; do
  "$(conda_python "$version")" -B -m unittest discover -s "$root/tests/python" -p '*_test.py'
done
python=$(conda_python 3.13 numpy pyarrow pandas ipykernel jupyter_client pip \
  scikit-build-core auditwheel patchelf)
"$python" -B -m unittest discover -s "$root/tests/python" -p '*_test.py'
PYTHONPATH=$root/tests/python "$python" -B "$here/libraries_test.py" -v

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone -q "$root" "$work/clone"
"$python" -m pip wheel -q --no-index --no-build-isolation --no-deps -w "$work" "$work/clone"
PATH=$(dirname "$python"):$PATH auditwheel repair -w "$work/repaired" "$work"/*.whl
try_out wheel "$(echo "$work"/repaired/*.whl)"
git clone -q "$root" "$work/clone"
try_out git "git+file://$work/clone"
