# shellcheck shell=bash
# What the scripts that test whole jobs share: input, and groups of processes.

# write_texts FOLDER: eight texts of unequal size, the same ones every time.
write_texts() {
  mkdir -p "$1"
  LC_ALL=C awk -v folder="$1" '
    function below(limit) { seed = seed * 48271 % 2147483647; return seed % limit }
    BEGIN {
      seed = 1
      syllables = split("a ka mil race to The wa ter ne io sh qu é ñu да λο", syllable)
      gaps = split(" | | | | |, |. |--|; | 42 |\n|.\n", gap, "|")
      for (file = 1; file <= 8; file++) {
        for (words = 1500 * file * (1 + file % 3); words > 0; words--) {
          word = ""
          for (parts = 1 + below(4); parts > 0; parts--)
            word = word syllable[1 + below(syllables)]
          printf "%s%s", word, (words == 1 ? "\n" : gap[1 + below(gaps)]) \
            >(folder "/text-" file ".txt")
        }
      }
    }'
}

# Microseconds since the epoch.
now() { echo "${EPOCHREALTIME//[!0-9]/}"; }

# wait_until SECONDS COMMAND...: fails if COMMAND has not succeeded by then.
wait_until() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# start LOG COMMAND...: runs it in a session of its own, by which its children
# can be found later. Sets $session.
sessions=()
start() {
  local log=$1
  shift
  setsid "$@" >>"$log" 2>&1 </dev/null &
  session=$!
  disown
  sessions+=("$session")
}

# The ids of the live processes in the given sessions.
members() {
  local IFS=,
  ps -o stat=,pid= --pid "$*" --sid "$*" | awk '$1 !~ /^Z/ { print $2 }' || true
}

has_ended() { [[ -z $(members "$@") ]]; }

# signal_sessions SIGNAL SESSION...
signal_sessions() {
  members "${@:2}" | xargs -r kill -s "$1" 2>/dev/null || true
}

kill_all_sessions() {
  while ((${#sessions[@]})) && ! has_ended "${sessions[@]}"; do
    signal_sessions KILL "${sessions[@]}"
  done
  sessions=()
}

sorted_output() { LC_ALL=C sort "$1"/mr-out-*; }
