#!/usr/bin/env bash
# Runs scripts/mr-slurm.sh on a real Slurm of two nodes on loopback: a plain job,
# one that Slurm requeues half way, and one whose workers cannot start.
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"
source "$root/tests/peers/sandbox.sh"
install_packages iproute2 procps munge slurmctld slurmd slurm-client
use_build all
enter_sandbox

start_slurm() {
  hostname localhost
  # Slurm resolves no name on a host whose only address is 127.0.0.1.
  ip address add 127.0.0.2/8 dev lo
  mkdir -p slurm/{state,node1,node2}
  chmod 755 .
  mungekey --create --keyfile="$work/slurm/key"
  munged --force --key-file="$work/slurm/key" --socket="$work/slurm/munge" \
    --pid-file="$work/slurm/munge.pid" --log-file="$work/slurm/munge.log" \
    --seed-file="$work/slurm/seed"
  export SLURM_CONF=$work/slurm/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=millrace
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$work/slurm/munge,cred_expire=5
StateSaveLocation=$work/slurm/state
SlurmctldPidFile=$work/slurm/controller.pid
SlurmctldLogFile=$work/slurm/controller.log
SlurmdSpoolDir=$work/slurm/%n
SlurmdPidFile=$work/slurm/%n.pid
SlurmdLogFile=$work/slurm/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=node1 NodeHostname=localhost Port=17001 CPUs=2
NodeName=node2 NodeHostname=localhost Port=17002 CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
  slurmctld
  slurmd -N node1
  slurmd -N node2
  await 60 "the nodes" nodes_are_idle
}

nodes_are_idle() { [[ $(sinfo -h -t idle -o %D 2>/dev/null) == 2 ]]; }
state_of() { squeue -h -t all -j "$1" -o %T; }
has_ended() { [[ $(state_of "$1") =~ COMPLETED|FAILED ]]; }
submit() { sbatch --parsable -N 2 -c 2 "$root/scripts/mr-slurm.sh" "$@"; }

# expect_end JOB STATE
expect_end() {
  await 120 "job $1 to end" has_ended "$1"
  cat "slurm-$1.out"
  [[ $(state_of "$1") == "$2" ]] || die "job $1 is $(state_of "$1"), not $2"
}

same_lines() {
  diff <(cat "$1"/mr-out-* | LC_ALL=C sort) <(LC_ALL=C sort "$2") >/dev/null ||
    die "the output in $1 is wrong"
}

start_slurm
mkdir input
"$build/bench/generate" words input 4000000 8

echo "--- a plugin, with scratch folders"
job=$(submit --scratch "$work/scratch" counted wc -- input)
expect_end "$job" COMPLETED
mrsequential -o expected wc input
same_lines counted expected/mr-out-0
[[ -z $(ls scratch) ]] || die "scratch files are left"

echo "--- requeued half way"
mapfile -t files < <(ls input)
# Every map logs its file and node; the last two wait for the file "go".
cat >mapper.sh <<END
file=\${map_input_file##*/}
echo "\$file \$SLURMD_NODENAME" >>$work/maps
case \$file in ${files[6]} | ${files[7]}) until [ -e $work/go ]; do sleep 0.1; done ;; esac
exec cat
END
two_maps_wait() { [[ -e maps && $(grep -cE "^(${files[6]}|${files[7]}) " maps) -ge 2 ]]; }
job=$(submit -j 1 copied -- --mapper "sh $work/mapper.sh" --reducer cat input)
await 60 "the last maps" two_maps_wait
[[ $(cut -d' ' -f2 maps | sort -u | xargs) == "node1 node2" ]] || die "a node ran nothing"
is_pending() { [[ $(state_of "$job") == PENDING ]]; }
scontrol requeue "$job"
await 60 "the requeue" is_pending
mv maps maps-before
touch go
expect_end "$job" COMPLETED
same_lines copied <(cat input/*)
[[ $(cut -d' ' -f1 maps | sort -u | xargs) == "${files[6]} ${files[7]}" ]] ||
  die "the resumed job ran these maps: $(xargs <maps)"

echo "--- workers that cannot start"
job=$(submit failed ./missing.so -- input)
expect_end "$job" FAILED
grep -q "missing.so" "slurm-$job.out" || die "the log does not name the plugin"
