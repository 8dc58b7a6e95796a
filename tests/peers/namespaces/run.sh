#!/usr/bin/env bash
# Four hosts in network namespaces, each with a scratch folder that the others
# cannot see, sort 1 GB (or $SORT_BYTES) to the same lines as one host: first
# undisturbed, then with a host killed mid-shuffle, then with one cut off and
# healed.
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"
source "$root/tests/peers/sandbox.sh"
install_packages iproute2 nftables procps
use_build all
enter_sandbox

bytes=${SORT_BYTES:-1000000000}
hosts=(1 2 3 4)
workers=()

# The coordinator runs on host 1. As on Debian, a host's own name means loopback.
make_hosts() {
  mkdir -p /run/netns scratch
  mount -t tmpfs tmpfs /run/netns
  ip link add switch up type bridge
  for n in "${hosts[@]}"; do
    ip netns add "host$n"
    ip link add "port$n" master switch up type veth peer name eth0 netns "host$n"
    ip -n "host$n" address add "10.0.0.$n/24" dev eth0
    ip -n "host$n" link set eth0 up
    ip -n "host$n" link set lo up
    for other in "${hosts[@]}"; do
      if ((other == n)); then echo "127.0.1.1 host$n"; else echo "10.0.0.$other host$other"; fi
    done >"hosts$n"
  done
}

# become_host N COMMAND...: replaces this shell, so run it in the background.
become_host() {
  # shellcheck disable=SC2016
  exec ip netns exec "host$1" unshare --mount --uts sh -ec \
    'hostname "host$0"; mount --bind "hosts$0" /etc/hosts
     mount -t tmpfs tmpfs scratch; exec "$@"' "$@"
}

received_by() {
  awk -v port="port$1:" '$1 == port { print $10 }' /proc/net/dev
}

# start_job TITLE PLUGIN
start_job() {
  echo "--- $1"
  rm -rf out
  received_before=$(received_by 4)
  become_host 1 mrcoordinator -o out -r 32 --listen 0.0.0.0:0 input &
  coordinator=$!
  await 60 "the coordinator" test -e out/.millrace/address
  for n in "${hosts[@]}"; do
    become_host "$n" mrworker --job out --scratch scratch "$2" &
    workers[n]=$!
  done
}

host_4_is_shuffling() {
  (($(received_by 4) - received_before > bytes / 50))
}

await_shuffle() {
  await 300 "the shuffle" host_4_is_shuffling
  compgen -G "/proc/${workers[4]}/root$work/scratch/*/*" >/dev/null ||
    die "host 4 holds no map output"
  [[ ! -e out/_SUCCESS ]] || die "the job ended too soon"
}

# finish_job HOST...: the hosts whose workers must end well.
finish_job() {
  wait "$coordinator" || die "the job failed"
  for n; do wait "${workers[n]}" || die "the worker on host $n failed"; done
  cat out/mr-out-* | cmp - <(cat expected/mr-out-*) || die "the output differs"
}

# Whether host N has no open connection to an address in SUBNET.
has_no_connection() {
  [[ -z $(ip netns exec "host$1" ss -Htn state established dst "$2") ]]
}

host_4_is_back() { ! has_no_connection 4 10.0.0.1; }

partition_is_found() {
  has_no_connection 4 10.0.0.1 &&
    for n in 1 2 3; do has_no_connection "$n" 10.0.0.4 || return; done
}

mkdir input
"$build/bench/generate" records input "$bytes" 8
echo gate >input/gate
mrrun -o expected sort input
[[ $(cat expected/mr-out-* | wc -c) == $(cat input/* | wc -c) ]] || die "one host lost lines"
cat expected/mr-out-* | LC_ALL=C sort -c
make_hosts

start_job "four hosts" sort
finish_job 1 2 3 4
host_4_is_shuffling || die "nothing crossed the network"

start_job "a host is killed mid-shuffle" sort
await_shuffle
kill -KILL "${workers[4]}"
wait "${workers[4]}" 2>/dev/null || true
finish_job 1 2 3

# The gate keeps the job going until the host is back.
start_job "a host is cut off and healed" "$build/tests/worker/gated_sort.so"
await_shuffle
ip netns exec host4 nft -f - <<'END'
table inet partition {
  chain in { type filter hook input priority 0; iifname eth0 drop; }
  chain out { type filter hook output priority 0; oifname eth0 drop; }
}
END
cut_at=${EPOCHREALTIME/[.,]/}
await 60 "the partition to be found" partition_is_found
found_ms=$(((${EPOCHREALTIME/[.,]/} - cut_at) / 1000))
echo "Both sides found the partition in $found_ms ms."
((found_ms <= 15000)) || die "that is more than 15 s"
ip netns exec host4 nft delete table inet partition
await 60 "host 4 to come back" host_4_is_back
touch open
finish_job 1 2 3 4
