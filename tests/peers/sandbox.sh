# shellcheck shell=bash
# What the tests that play a cluster share. Source it after lib/common.sh.

# enter_sandbox: runs the calling script again, as root, with a network, mounts
# and process ids of its own. Nothing that it starts can reach the host's network
# or outlive it. Then $work is an empty folder, and the current one.
enter_sandbox() {
  if [[ -z ${MILLRACE_SANDBOX:-} ]]; then
    local status=0
    work=$(mktemp -d)
    as_root env MILLRACE_SANDBOX="$work" MILLRACE_BUILD="${build:?}" \
      SORT_BYTES="${SORT_BYTES:-}" \
      unshare --net --uts --pid --mount-proc --fork --kill-child \
      bash "$(realpath "$0")" || status=$?
    as_root rm -rf "$work"
    exit "$status"
  fi
  work=$MILLRACE_SANDBOX
  cd "$work" || exit
  ip link set lo up
}

# await SECONDS WHAT COMMAND...: waits for the command to succeed.
await() {
  local deadline=$((SECONDS + $1)) what=$2
  shift 2
  until "$@"; do
    ((SECONDS < deadline)) || die "timed out waiting for $what"
    sleep 0.02
  done
}
