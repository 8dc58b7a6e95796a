#!/usr/bin/env bash
# Has a release's programs leave half-done jobs and a Gearman queue, and packs
# those for upgrade_test.cc. Run it once for each release; it needs strace.
#
#   tests/upgrade/record.sh THAT_RELEASES_BUILD tests/upgrade/VERSION.tar.gz
set -euo pipefail
build=$(realpath "$1")
archive=$(realpath "$2")
PATH=$build/bin:$PATH
# Journals hold this path. The test puts another of the same length in its place.
work=/tmp/millrace-upgrade-XXXXXX
mkdir "$work"
trap 'rm -rf "$work"' EXIT
cd "$work"

strip -o moody.so "$build/tests/coordinator/plugins/moody.so"
printf 'pear\t10\nfig\t-2.5\npear\t007\nplum\t300\n' >a
printf 'fig\t0.25\nplum\t41\npear\t9\n' >b
printf 'plum\t299.5\nfig\t-3\n' >c

# stop_at_c OUTPUT PLUGIN [OPTION]...: a and b, being larger, are mapped first.
stop_at_c() {
  mrcoordinator -o "$1" "${@:3}" a b c &
  until [[ -e $1/.millrace/address ]]; do sleep 0.01; done
  mv c away
  mrworker --job "$1" ${2:+"$2"} || true
  wait $! || true
  mv away c
}
stop_at_c app wc -r 2
stop_at_c plugin ./moody.so -r 2
stop_at_c commands '' -r 1 --mapper cat --reducer cat --sort '-k1,1 -k2,2nr'

# shellcheck disable=SC2016  # The reducer's shell expands it.
mrrun -j 1 -o reducing -r 3 --total-order --mapper cat a b c \
  --reducer 'cat; test $mapreduce_task_partition != 2 || test -e repaired' || true

# Killed as it is about to bring in the second file of its result.
mrrun -o committing -r 3 sort a
strace -o /dev/null -e inject=rename:signal=KILL:when=9 \
  mrrun -j 1 -o committing -r 2 --overwrite sort a b c || true
test -e committing/mr-out-0 -a ! -e committing/mr-out-1

mrgearman serve -L 127.0.0.1 -p 14739 --state queue &
server=$!
gearman() { mrgearman "$1" --server 127.0.0.1:14739 "${@:2}"; }
until gearman submit --background finished <<<'log finished'; do sleep 0.1; done
gearman submit --background waiting <<<'log first'
gearman submit --background --unique u --reducer waiting.reduce waiting <<<'log second'
mrgearman work --server 127.0.0.1:14739 --name finished ./moody.so &
gearman submit finished <<<'after the one before'
kill $! $server
wait || true
rm mapped

find . \( -type s -o -name address \) -delete
tar --format=posix --owner=0 --group=0 --numeric-owner -czf "$archive" .
