"""Ten million rows against their first 100,000, through the command on Ray. The test rows have no noise."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

import rayident
from benchmarks.common import COMMAND, peak_megabytes, print_header, print_row, unexplained
from benchmarks.everything import measurements

SECONDS = {100_000: 5, 10_000_000: 9}
SEEDS = range(1, 10)


def measure(path, seconds, seed, test):
    run, started = path.with_name(f"{path.stem}-{seed}"), time.perf_counter()
    command = [COMMAND, "fit", path, "-t", "y", "--time-limit", f"{seconds}s", "--seed", str(seed), "--out", run]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        megabytes = peak_megabytes(process)
    wall, search = time.perf_counter() - started, json.loads((run / "result.json").read_text())["search"]
    return unexplained(rayident.load(run).model.predict(test), test["y"]), search["seconds"], wall, megabytes


def main(folder):
    table, test = pa.table(measurements(max(SECONDS), 20)), measurements(100_000, 20, noise=0, seed=8)
    print_header("rows", "test 1 - R2", "least, most", "seconds of search", "seconds in all", "peak MB")
    for rows, seconds in SECONDS.items():
        pyarrow.parquet.write_table(table[:rows], path := folder / f"{rows}.parquet")
        runs = np.array([measure(path, seconds, seed, test) for seed in SEEDS])
        error, search, wall, megabytes = np.median(runs, axis=0)
        ends = f"{runs[:, 0].min():.2g}, {runs[:, 0].max():.2g}"
        print_row(f"{rows:,}", f"{error:.2g}", ends, f"{search:.1f}", f"{wall:.1f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
