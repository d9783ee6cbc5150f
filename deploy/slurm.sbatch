#!/usr/bin/env bash
#SBATCH --job-name=rayident
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
# Searches on all nodes of the job, and requeues itself until the run's budget is spent.
# Usage, with rayident on PATH: sbatch deploy/slurm.sbatch RUN fit|select ARGUMENTS...
set -euo pipefail
run="${1:?Give the folder of the run.}"
deploy="${RAYIDENT_DEPLOY:-$SLURM_SUBMIT_DIR/deploy}"
port=$((6379 + SLURM_JOB_ID % 1000))

RAY_AUTH_TOKEN="$(python -c 'import secrets; print(secrets.token_hex(32))')"
RAY_ADDRESS="$(python -c 'import ray; print(ray.util.get_node_ip_address())'):$port"
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_ADDRESS

trap : TERM # so that this script outlives a pre-emption for as long as rayident takes to save
trap 'kill $(jobs -p) 2>/dev/null' EXIT
"$deploy/ray-node.sh" head --port="$port" >/dev/null &
timeout 120 bash -c "until : </dev/tcp/${RAY_ADDRESS/://}; do sleep 1; done" 2>/dev/null
if ((SLURM_JOB_NUM_NODES > 1)); then
    others=$((SLURM_JOB_NUM_NODES - 1))
    srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" --no-kill --kill-on-bad-exit=0 --wait=0 \
        "$deploy/ray-node.sh" "$RAY_ADDRESS" >/dev/null &
fi

# The default number of islands follows the CPUs that are there at the start.
timeout 120 python -c "
import ray, time
ray.init(logging_level='ERROR')
while len(ray.nodes()) < $SLURM_JOB_NUM_NODES:
    time.sleep(1)" || echo "Not all nodes have joined. Starting with those that have." >&2

if end="$(date --date="$(SLURM_TIME_FORMAT=standard squeue --noheader --jobs="$SLURM_JOB_ID" --format=%e)" +%s)"; then
    export DEADLINE=$((end - 20))
fi
"$deploy/start-or-resume.sh" "$@"

if ! python -c 'import sys, rayident; sys.exit(not rayident.load(sys.argv[1]).finished)' "$run"; then
    scontrol requeue "$SLURM_JOB_ID"
fi
