#!/usr/bin/env bash
# Runs one Ray node in the foreground, with token authentication and without any call to a cloud's metadata address.
# Usage: ray-node.sh head|HOST:PORT [OPTIONS OF ray start...]
set -euo pipefail
: "${RAY_AUTH_TOKEN:?Set RAY_AUTH_TOKEN to the same secret on all nodes.}"

if [[ "${1:?Give head, or the HOST:PORT of the head.}" == head ]]; then
    role=(--head --include-dashboard=false)
else
    role=(--address="$1")
fi
shift

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL="" RAY_ENABLE_UV_RUN_RUNTIME_ENV=0
export RAY_ROTATION_MAX_BYTES=5000000 RAY_ROTATION_BACKUP_COUNT=1

# Ray asks three clouds where it is unless it finds this file in HOME. All else stays in the real home.
export XDG_CACHE_HOME="${XDG_CACHE_HOME:-$HOME/.cache}" PYTHONUSERBASE="${PYTHONUSERBASE:-$HOME/.local}"
HOME="$(mktemp -d)"
echo '{}' >"$HOME/ray_bootstrap_config.yaml"

# The counts skip the detection of accelerators, which can ask a metadata address too.
cpus="$(OMP_NUM_THREADS="" nproc)"
exec ray start --block --num-cpus="$cpus" --num-gpus=0 --resources='{"TPU": 0}' "${role[@]}" "$@"
