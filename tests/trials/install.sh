#!/usr/bin/env bash
# Install the last commit outside the checkout, and use it. Usage: install.sh PYTHON wheel|git
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
export RAYIDENT_CACHE=$folder/cache

"$1" -m venv venv
PATH=$folder/venv/bin:$PATH
source="git+file://localhost$checkout"
if [[ $2 == wheel ]]; then
    pip wheel --quiet --no-deps "$source"
    source=file://$(echo "$folder"/*.whl)
fi
pip install --quiet "rayident @ $source"

python "$checkout/examples/reactor.py" reactor.csv
rayident fit reactor.csv -t product --time-limit 2s --out run | grep "Chosen model"
[[ $(rayident predict run reactor.csv | wc -l) == 3001 ]]
rayident export run --to c | grep "double predict"
(rayident report run || true) 2>&1 | grep -F "pip install 'rayident[report]'"
pip install --quiet "rayident[report] @ $source"
rayident report run
echo "Passed with $(python --version), from $2."
