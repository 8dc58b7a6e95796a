#!/usr/bin/env bash
# mrgearman with the real Gearman: its tools, its C, PHP and Perl libraries, and
# gearmand. Arguments pick the tests whose names hold them.
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"
here=$root/tests/peers/gearman

# Debian would start gearmand as a service; the tests start their own.
if [[ ! -x /usr/sbin/gearmand ]]; then
  install_packages gearman-job-server
  if [[ -d /run/systemd/system ]]; then
    as_root systemctl disable --now gearman-job-server
  elif [[ -e /run/gearman/gearmand.pid ]]; then
    as_root service gearman-job-server stop
  fi
fi
install_packages gearman-tools libgearman-dev php-cli php-gearman \
  libgearman-client-perl python3
use_build mrgearman mrsequential app_wc

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
g++ -std=c++20 -o "$work/partition" "$here/partition.cc" -lgearman
PATH=$work:$PATH:/usr/sbin python3 -B -m unittest discover -v -s "$here" \
  -p '*_test.py' "${@/#/-k}"
