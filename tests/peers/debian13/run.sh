#!/usr/bin/env bash
# Runs the README's two commands in a fresh Debian 13, as a user who is not root,
# and then sorts there on an emulated processor that has no vector instructions
# beyond SSE3. It takes as long as a full build. With DEBIAN_ROOT=DIR, the system
# is kept in DIR from run to run.
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"

install_packages debootstrap git
system=${DEBIAN_ROOT:-$(mktemp -d -p /var/tmp)}
# The mounts are in a namespace of their own, so this cannot reach the host's.
[[ -n ${DEBIAN_ROOT:-} ]] || trap 'as_root rm -rf --one-file-system "$system"' EXIT
[[ -e $system/etc/debian_version ]] ||
  as_root debootstrap --variant=minbase --include=sudo,ca-certificates trixie "$system" >/dev/null
as_root chmod 755 "$system"
as_root cp -L /etc/hosts /etc/resolv.conf "$system/etc/"
as_root mkdir -p "$system/home/user/millrace"
# Files that have moved since the last run must not stay behind.
as_root find "$system/home/user/millrace" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
git -C "$root" ls-files -z | tar -C "$root" --null -T - -c |
  as_root tar -C "$system/home/user/millrace" -x

as_root tee "$system/home/user/try.sh" >/dev/null <<'EOF'
set -euxo pipefail
test "$(id -u)" != 0
grep -q '^13' /etc/debian_version
cd ~/millrace
scripts/demo.sh
scripts/test.sh

sudo apt-get install -qqy --no-install-recommends qemu-user >/dev/null
seq 300000 | shuf >~/numbers
# mrpipe sorts in its own process. mrrun's workers would leave the emulator.
old_cpu() { qemu-x86_64 -cpu qemu64 build/bin/mrpipe "$@"; }
old_cpu map sort <~/numbers | old_cpu reduce sort | cmp - <(sort ~/numbers)
EOF

# Not chroot, in which a user cannot make the namespaces that some tests need.
as_root unshare --mount --pid --fork --kill-child bash -es "$system" <<'EOF'
mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount --rbind /dev dev
mount --rbind /sys sys
pivot_root . mnt
hash -r
umount -l /mnt
id user &>/dev/null || useradd --home-dir /home/user user
chown -R user: /home/user
echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
env -i /usr/sbin/runuser -l user -c 'bash try.sh' </dev/null
EOF
echo "Both commands pass on Debian 13, and the sort is right on qemu64."
