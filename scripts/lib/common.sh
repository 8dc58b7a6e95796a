# shellcheck shell=bash
# What the scripts share: where things are, and how to install what is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=${MILLRACE_BUILD:-$root/build}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo here; as root, run: $*"
  fi
}

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=600 "$@"
}

# install_packages PACKAGE...: asks for root only if one of them is missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian; assuming that it has the likes of: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  apt_get update >&2 || echo "Going on with the package lists at hand." >&2
  apt_get install -y --no-install-recommends "${missing[@]}" >&2
}

# install_list NAME: installs the list NAME of scripts/lib/packages.txt.
install_list() {
  local names
  mapfile -t names < <(sed -n "s/^$1: *//p" "$root/scripts/lib/packages.txt" | tr ' ' '\n')
  install_packages "${names[@]}"
}

# use_build TARGET...: builds them, unless MILLRACE_BUILD names a finished build,
# and puts the programs on the PATH.
use_build() {
  [[ -n ${MILLRACE_BUILD:-} ]] || "$root/scripts/build.sh" "$@" >&2
  PATH=$build/bin:$PATH
}

# Most tests wait for processes more than they compute, so they share the cores.
run_ctest() {
  ctest --test-dir "$build" --output-on-failure --no-tests=error -j $((3 * $(nproc))) "$@"
}
