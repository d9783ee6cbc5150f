#!/usr/bin/env bash
# Starts a run, or resumes it if it has begun, so that a scheduler can repeat the same command.
# Usage: start-or-resume.sh RUN fit|select ARGUMENTS...
# The cluster comes from RAY_ADDRESS, and a deadline from DEADLINE.
set -euo pipefail
run="${1:?Give the folder of the run.}"
shift

if [[ -e "$run/checkpoint" || -e "$run/checkpoint.previous" ]]; then
    exec rayident resume "$run" ${DEADLINE:+--deadline "$DEADLINE"}
fi
exec rayident "$@" --out "$run" ${DEADLINE:+--deadline "$DEADLINE"}
