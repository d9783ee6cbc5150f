"""Every feature through each interface, at one size and at ten times that size. Nothing was tuned on these tables.

Each case has a process of its own. A search makes 20,000 children. Give words to run only the cases that have them.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy.signal import lfilter

from benchmarks.common import COMMAND, peak_megabytes, print_header, print_row

BUDGET = "--evaluations 20000 --seed 1"
FIT = f"fit DATA --json --out RUN {BUDGET} -t"
WARM = (
    "import rayident, pyarrow.parquet; t = pyarrow.parquet.read_table('DATA').drop_columns(['two', 'twenty', 'slow']);"
)
ARRAYS = WARM + "from rayident.sklearn import *; X = t.to_pandas(); y = X.pop('y');"
REPORT = "; print(r.model_dump_json())"
OTHERS = "--exclude y,two,twenty,slow,w"
# Rows, columns, and which of them grows. MODEL is a run on the same table, and SLOW one with feedback.
CASES = {
    "fit, Ray": ((30, 1, "rows"), f"{FIT} y {OTHERS}"),
    "fit, threads": ((30, 1, "rows"), f"{FIT} y {OTHERS} --engine threads"),
    "fit, Ray, long": ((1_000_000, 20, "rows"), f"{FIT} y {OTHERS}"),
    "fit, Ray, wide": ((1_000, 1_000, "columns"), f"{FIT} y {OTHERS}"),
    "fit, Ray, plain": ((10_000, 10, "rows"), f"{FIT} y {OTHERS}"),
    "fit, Ray, 2 classes": ((10_000, 10, "rows"), f"{FIT} two {OTHERS}"),
    "fit, Ray, 20 classes": ((10_000, 10, "rows"), f"{FIT} twenty {OTHERS}"),
    "fit, Ray, weights": ((10_000, 10, "rows"), f"{FIT} y {OTHERS} --weights w"),
    "fit, Ray, constraints": ((10_000, 10, "rows"), f"{FIT} y {OTHERS} --increasing x0 --bounds 0:9"),
    "fit, Ray, lags": ((10_000, 3, "rows"), f"{FIT} slow {OTHERS} --lags 0:5"),
    "fit, Ray, free run": ((10_000, 3, "rows"), f"{FIT} slow {OTHERS} --lags 0:5 --target-lags 1:2"),
    "select, Ray": ((10_000, 100, "rows"), f"select DATA --json --out RUN --seed 1 -t y {OTHERS}"),
    "resume, Ray": ((10_000, 10, "rows"), "resume MODEL --json --engine ray --extra-evaluations 20000"),
    "inspect CSV": ((100_000, 20, "rows"), "inspect CSV"),
    "inspect CSV, wide": ((1_000, 1_000, "columns"), "inspect CSV"),
    "predict CSV": ((100_000, 20, "rows"), "predict MODEL CSV --out RUN"),
    "predict": ((1_000_000, 20, "rows"), "predict MODEL DATA --out RUN"),
    "predict, free run": ((100_000, 3, "rows"), "predict SLOW DATA --out RUN"),
    "score": ((1_000_000, 20, "rows"), "score MODEL DATA"),
    "refit": ((100_000, 20, "rows"), "refit MODEL DATA --out RUN"),
    "report": ((100_000, 20, "rows"), "report MODEL"),
    **{
        f"export {to}": ((10_000, 10, None), f"export MODEL --to {to} --out RUN")
        for to in ("python", "c", "latex", "excel", "onnx")
    },
    "rayident.fit": ((10_000, 10, "rows"), f"{WARM} r = rayident.fit(t, 'y', evaluations=20000, seed=1){REPORT}"),
    "rayident.select": ((10_000, 100, "rows"), f"{WARM} r = rayident.select(t, 'y', seed=1){REPORT}"),
    "SymbolicRegressor": (
        (10_000, 10, "rows"),
        f"{ARRAYS} r = SymbolicRegressor(evaluations=20000).fit(X, y).result_{REPORT}",
    ),
    "SymbolicClassifier": (
        (10_000, 10, "rows"),
        f"{ARRAYS} r = SymbolicClassifier(evaluations=20000).fit(X, y > 4).result_{REPORT}",
    ),
    "InputSelector": ((10_000, 100, "rows"), f"{ARRAYS} r = InputSelector().fit(X, y).result_{REPORT}"),
}


def measurements(rows, columns, noise=0.1, seed=7):
    rng = np.random.default_rng(seed)
    inputs = {f"x{k}": rng.uniform(0.5, 3, rows) for k in range(columns)}
    a, b, c, d = (inputs[f"x{k % columns}"] for k in range(4))
    truth = a * np.sqrt(b) + np.log(1 + c * d) / b + np.abs(c - 1.7) ** 1.3
    return inputs | {"y": truth + noise * rng.normal(size=rows)}


def table_at(folder, rows, columns, suffix):
    if not (path := folder / f"{rows}x{columns}.{suffix}").exists():
        table = measurements(rows, columns)
        ranks = np.searchsorted(np.quantile(table["y"], np.arange(1, 20) / 20), table["y"])
        table |= {"two": ranks > 9, "twenty": pa.array([*"abcdefghijklmnopqrst"]).take(ranks)}
        table |= {"slow": lfilter([0, 0, 0.2], [1, -0.8], table["y"]), "w": np.random.default_rng(8).random(rows)}
        (pyarrow.csv.write_csv if suffix == "csv" else pyarrow.parquet.write_table)(pa.table(table), path)
    return path


def measure(folder, text, rows, columns):
    """Wall time, the time outside the search, peak memory, and the search's facts if there is one."""
    places = {"RUN": Path(tempfile.mkdtemp(dir=folder), "out")}
    for word, options in [("MODEL", "y"), ("SLOW", "slow --lags 0:3 --target-lags 1")]:
        if word in text:
            places[word] = run = folder / f"{word.lower()}{rows}x{columns}"
            if not run.exists():
                measure(folder, f"{FIT.replace('RUN', str(run))} {options} {OTHERS} --engine threads", rows, columns)
    places |= {
        word: table_at(folder, rows, columns, suffix)
        for word, suffix in [("DATA", "parquet"), ("CSV", "csv")]
        if word in text
    }
    before = json.loads((places["MODEL"] / "result.json").read_text())["search"]["seconds"] if "resume" in text else 0
    if text.startswith("import"):
        command = [sys.executable, "-c", text.replace("DATA", str(places["DATA"]))]
    else:
        command = [COMMAND, *(places.get(word, word) for word in text.split())]
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as process:
            megabytes = peak_megabytes(process)
        seconds = time.perf_counter() - started
        assert not process.returncode, command
        output.seek(0)
        search = json.load(output)["search"] if "json" in text else {"seconds": 0}
    return seconds, seconds - search["seconds"] + before, megabytes, search


def main(folder):
    print_header("case", "rows x columns", "seconds", "outside the search", "peak MB", "million rows a second")
    for name, ((rows, columns, grows), text) in CASES.items():
        if all(word in name for word in sys.argv[1:]):
            shapes = [
                (rows, columns),
                *[(10 * rows, columns) if grows == "rows" else (rows, 10 * columns)] * bool(grows),
            ]
            *figures, searches = zip(*(measure(folder, text, *shape) for shape in shapes), strict=True)
            rates = [
                f"{own['rows_evaluated'] / own['seconds'] / 1e6:.0f}" for own in searches if name.startswith("fit")
            ]
            cells = (", ".join(f"{x:.{digits}f}" for x in own) for own, digits in zip(figures, (1, 1, 0), strict=True))
            print_row(
                name,
                f"{rows:,} x {columns:,}" + f", then ten times the {grows}" * (grows == "columns"),
                *cells,
                ", ".join(rates),
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
