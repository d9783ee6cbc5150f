#!/usr/bin/env bash
# Tries deploy/slurm.sbatch on a real Slurm with two nodes on this host, cut off from any network.
# The job is pre-empted once and then runs into its time limit, and must end with the model of an undisturbed run.
# Run it as root from the top of the repository, with rayident on PATH and Debian's slurmctld, slurmd and munge.
set -euo pipefail
[[ -n "${INSIDE:-}" ]] || INSIDE=1 exec unshare --net --mount --uts --pid --fork --mount-proc --kill-child "$0"

scratch="$(mktemp -d)"
trap 'cat "$scratch/job.log"; rm -rf "$scratch"' EXIT
hostname trial
printf '127.0.0.1 localhost\n10.9.0.1 trial\n' >"$scratch/hosts"
mount --bind "$scratch/hosts" /etc/hosts
ip link set lo up
ip link add inner type veth peer name stub
ip address add 10.9.0.1/24 dev inner
ip link set inner up && ip link set stub up
ip route add default dev inner

mkdir "$scratch"/{state,node1,node2}
chmod 755 "$scratch"
head --bytes=64 /dev/urandom | install --mode=600 /dev/stdin "$scratch/key"
munged --force --key-file="$scratch/key" --socket="$scratch/munge" --{pid,log,seed}-file="$scratch/munged"
export SLURM_CONF="$scratch/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=trial
AuthInfo=socket=$scratch/munge
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/%n
SlurmctldPidFile=$scratch/controller.pid
SlurmdPidFile=$scratch/%n.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
NodeName=node1 NodeHostname=trial Port=6820 CPUs=1
NodeName=node2 NodeHostname=trial Port=6821 CPUs=1
PartitionName=all Nodes=ALL Default=YES
CONF
slurmctld && slurmd -N node1 && slurmd -N node2

python examples/reactor.py "$scratch/data.csv"
search=(fit "$scratch/data.csv" -t product --evaluations "${EVALUATIONS:-12000000}" --islands 4 --seed 1)
job="$(sbatch --parsable --nodes=2 --time=1 --output="$scratch/job.log" deploy/slurm.sbatch "$scratch/run" "${search[@]}")"
until [[ -e "$scratch/run/result.json" ]]; do
    [[ -n "$(squeue --noheader)" ]] && sleep 1
done
scontrol requeue "$job"
while state="$(squeue --noheader --format=%T)" && [[ -n "$state" ]]; do
    # Slurm would hold a requeued job back for two minutes.
    [[ "$state" != PENDING ]] || scontrol update JobId="$job" StartTime=now || true
    sleep 2
done

rayident "${search[@]}" --engine threads --out "$scratch/undisturbed" >/dev/null 2>&1
cmp "$scratch/run/model.json" "$scratch/undisturbed/model.json"
echo "The same model, after $(grep --count '^Searching' "$scratch/job.log") starts."
