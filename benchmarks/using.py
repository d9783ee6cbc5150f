"""Using a model: predicting beside NumPy, the commands' latency, the report, and an estimator's overhead."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import rayident
from benchmarks.common import COMMAND, fastest
from benchmarks.everything import measurements
from rayident.sklearn import SymbolicRegressor

FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "where")}
FUNCTIONS |= {"min": np.minimum, "max": np.maximum, "pi": np.pi}


def seconds_of(*arguments):
    started = time.perf_counter()
    subprocess.run([COMMAND, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main(folder):
    pyarrow.parquet.write_table(pa.table(measurements(1_000_000, 10)), folder / "large.parquet")
    result = rayident.fit(folder / "large.parquet", "y", time_limit=5, seed=1, out=folder / "run")
    columns = measurements(10_000_000, 10)
    for model in (result.pick(20), result.front[-1]):
        ours = fastest(lambda model=model: model.predict(columns), 3)
        theirs = fastest(lambda model=model: eval(model.formula, FUNCTIONS | columns), 3)
        print(f"predict, 10 million rows, size {model.size}: {ours:.2f} s, {theirs / ours:.1f} times as fast as NumPy")

    pyarrow.csv.write_csv(pa.table(small := measurements(200, 10)), folder / "small.csv")
    seconds = statistics.median(seconds_of("predict", folder / "run", folder / "small.csv") for _ in range(7))
    print(f"The predict command on a small file: {seconds:.2f} s")
    seconds = min(seconds_of("report", folder / "run") for _ in range(2))
    print(f"The report of a million rows: {seconds:.1f} s, {(folder / 'run/report.html').stat().st_size / 1e6:.1f} MB")

    y, overheads = small.pop("y"), []
    for _ in range(9):
        started, regressor = time.perf_counter(), SymbolicRegressor(evaluations=2000)
        regressor.fit(x := np.column_stack([*small.values()]), y).predict(x)
        overheads.append(time.perf_counter() - started - regressor.result_.search.seconds)
    print(f"An estimator's fit and predict beyond its search: {1e3 * statistics.median(overheads):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
