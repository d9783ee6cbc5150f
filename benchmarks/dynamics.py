"""Free-run errors on three public records, beside SysIdentPy's; the speed of simulating; and a plant's history.

SysIdentPy needs an environment of its own. SYSIDENTPY_PYTHON names its interpreter.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy.signal import lfilter

import rayident
from benchmarks.common import COMMAND, data_path, fastest, peak_megabytes, print_header, print_row

SEEDS, SECONDS = range(1, 6), 60
WARM_UP = 20  # rows at the start of a test record that neither tool is scored on


class Record(NamedTuple):
    train: pa.Table
    test: pa.Table
    lags: dict


def records():
    def read(name):
        return pyarrow.csv.read_csv(data_path(f"dynamic/{name}"))

    box, column = read("silverbox.csv.gz"), read("debutanizer.csv")
    tanks = read("cascaded_tanks_estimation.csv"), read("cascaded_tanks_validation.csv")
    return {
        "tanks": Record(*tanks, {"lags": "0:10", "target_lags": "1:10"}),
        "silverbox": Record(box[40650:105712], box[100:40575], {"lags": "0:5", "target_lags": "1:5"}),
        "debutanizer": Record(column[:1197], column[1197:], {"lags": "0:15", "target_lags": "1:3"}),
    }


def sysidentpy(job, **arrays):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "arrays.npz"), **arrays)
        script = Path(__file__).with_name("sysidentpy_peer.py")
        command = [os.environ["SYSIDENTPY_PYTHON"], "-P", script, job, file, str(WARM_UP)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def matrix(table):
    return np.column_stack([table[name] for name in table.column_names])


def errors():
    print_header("record", "free-run RMSE", "least", "most", "size", "SysIdentPy", "its lag, degree, terms", "ratio")
    for name, record in records().items():
        ours = []
        for seed in SEEDS:
            model = rayident.fit(record.train, "y", time_limit=SECONDS, seed=seed, **record.lags).model
            misses = (model.predict(record.test) - record.test["y"].to_numpy())[WARM_UP:]
            ours.append((np.sqrt(np.mean(misses**2)), model.size))
        (error, size), own = np.median(ours, axis=0), [each for each, _ in ours]
        theirs, *setup = sysidentpy("errors", train=matrix(record.train), test=matrix(record.test))
        figures = (f"{figure:.3g}" for figure in (error, min(own), max(own)))
        print_row(name, *figures, f"{size:.0f}", f"{theirs:.3g}", ", ".join(map(str, setup)), f"{error / theirs:.2f}")


def simulation():
    """Both run the polynomial that SysIdentPy finds for the Silverbox."""
    u = np.resize(records()["silverbox"].train["u"].to_numpy(), 1_000_000)
    theirs, formula, last = sysidentpy("simulation", train=matrix(records()["silverbox"].train), u=u)
    model = rayident.Model(formula=formula, target="y")
    assert np.isclose(model.predict({"u": u}, initial=0)[-1], last), "the two runs differ"
    ours = fastest(lambda: model.predict({"u": u}, initial=0), 3)
    print(
        f"1,000,000 steps at size {model.size}: {ours:.2f} s against {theirs:.1f} s, {theirs / ours:.0f} times as fast."
    )


def write_plant(path, rows=500_000, tags=800):
    rng, columns = np.random.default_rng(1), {}
    for number in range(tags):
        pole = 1 - 1 / rng.uniform(30, 300)
        columns[f"tag{number}"] = 10 + lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.standard_normal(rows))
    true = [f"tag{number}" for number in rng.choice(tags, 4, replace=False)]
    a, b, c, d = (np.roll(columns[name], lag) - 10 for name, lag in zip(true, (5, 22, 40, 57), strict=True))
    lab = np.full(rows, np.nan)
    lab[::240] = (50 + 2 * a + b * (1 + 0.5 * c) - 1.5 * np.tanh(d) + 0.7 * c + 0.3 * rng.standard_normal(rows))[::240]
    for values in columns.values():
        values[rng.random(rows) < 0.001] = np.nan
    times = np.datetime64("2030-01-01T00:00:00") + np.arange(rows) * np.timedelta64(60, "s")
    table = pa.table({"time": times} | columns | {"lab": lab})
    pyarrow.parquet.write_table(table, path, row_group_size=50_000, use_dictionary=False)
    return true


def plant():
    with tempfile.TemporaryDirectory() as folder:
        true, started = write_plant(path := Path(folder, "plant.parquet")), time.perf_counter()
        options = [
            "-t",
            "lab",
            "--lags",
            "0:60",
            "--time-limit",
            f"{SECONDS}s",
            "--seed",
            "1",
            "--out",
            f"{folder}/run",
        ]
        with subprocess.Popen([COMMAND, "fit", path, *options], stdout=subprocess.DEVNULL) as process:
            megabytes = peak_megabytes(process)
        seconds, model = time.perf_counter() - started, rayident.load(f"{folder}/run").model
    print(f"True: {sorted(true)}. Found: {sorted(model.columns)}, in {seconds:.0f} s and {megabytes:.0f} MB.")
    print(model.formula)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("errors", "simulation", "plant"):
        globals()[part]()
