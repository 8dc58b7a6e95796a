#!/usr/bin/env bash
# Builds a clone of the committed tree, installs it to a prefix and as a Debian
# package, deletes the clone, and uses each as a user who is not root. The
# package is removed again at the end.
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"
unset MILLRACE_BUILD

as_user() {
  if ((EUID == 0)); then set -- runuser -u nobody -- "$@"; fi
  "$@"
}

# try_out NAME PREFIX
try_out() {
  mkdir -m 777 "$work/$1"
  as_user env -i -C "$work/$1" PATH="$2/bin:/usr/bin:/bin" bash -euxo pipefail -s "$2" <<'EOF'
    test "$(command -v mrrun)" = "$1/bin/mrrun"
    for program in mrcoordinator mrworker mrsequential mrpipe mrgearman; do
      "$program" --version
    done
    test -x "$1/bin/mr-slurm.sh" -a -s "$1/share/doc/millrace/docs/plugins.md"

    echo 'to be or not to be' >text
    mrrun -o words wc text
    diff <(sort words/mr-out-*) <(printf '%s\n' 'be 2' 'not 1' 'or 1' 'to 2')

    cmake -S ../plugin -B build
    grep -x "Millrace_DIR:PATH=$1/lib/cmake/Millrace" build/CMakeCache.txt
    cmake --build build
    mrrun -o lengths build/lengths.so text
    diff <(sort lengths/mr-out-*) <(printf '%s\n' '2 5' '3 1')
EOF
}

# "a (>= 1), b" becomes the lines "a" and "b".
package_names() { tr ',' '\n' | awk 'NF { print $1 }'; }

# Every library that the package's files load must come with its dependencies.
check_dependencies() {
  local depends library owner
  depends=$(dpkg-deb --field "$1" Depends)
  echo "Depends: $depends"
  dpkg -L millrace | grep -E '/bin/mr[a-z]+$|\.so$' | xargs objdump -p |
    awk '$1 == "NEEDED" { print $2 }' | sort -u |
    while read -r library; do
      owner=$(dpkg -S "*-linux-gnu/$library" | cut -d: -f1 | head -n 1)
      grep -qxFf <(dpkg-query -W -f '${Package}, ${Provides}' "$owner" | package_names) \
        <(package_names <<<"$depends") || die "$library of $owner is not in Depends"
    done
}

if dpkg -s millrace &>/dev/null; then
  die "the package millrace is installed, and this test would remove it"
fi
install_packages git make
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cp -r "$(dirname "$0")/plugin" "$work"

git clone --quiet "file://$root" "$work/clone"
"$work/clone/scripts/build.sh" -DMILLRACE_TESTS=OFF
cmake --install "$work/clone/build" --prefix "$work/first-prefix" >/dev/null
(cd "$work/clone/build" && cpack -B "$work/package")
rm -rf "$work/clone"
mv "$work/first-prefix" "$work/prefix"
chmod -R a+rX "$work"
try_out from-prefix "$work/prefix"

trap 'as_root dpkg --purge millrace; rm -rf "$work"' EXIT
apt_get install -y "$work"/package/millrace_*.deb
check_dependencies "$work"/package/millrace_*.deb
try_out from-package /usr
echo "The prefix and the package both work."
