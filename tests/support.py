"""Small tables, NumPy as the independent judge of formula text, and the real command."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

COMMAND = str(Path(sys.executable).with_name("rayident"))
QUICK = {"evaluations": 20_000, "seed": 1}
NUMPY_FUNCTIONS = {
    name: getattr(np, name)
    for name in ["exp", "log", "sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "tanh", "abs", "where", "pi"]
}
NUMPY_FUNCTIONS |= {"min": np.minimum, "max": np.maximum}


def by_numpy(text, columns):
    rows = len(next(iter(columns.values())))
    with np.errstate(all="ignore"):
        return np.broadcast_to(eval(text, columns | NUMPY_FUNCTIONS | {"col": columns.__getitem__}), rows).astype(float)


def by_loop(text, columns, start, target="y"):
    """A free run from the row `start` on."""
    fed, outputs = np.array(columns[target], float), np.full(len(columns[target]), np.nan)
    for t in range(start, len(fed)):
        fed[t] = outputs[t] = eval(text, columns | NUMPY_FUNCTIONS | {"mean": np.mean, target: fed, "t": t})
    return outputs


def process(rows=400, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c = rng.uniform(1, 4, (3, rows))
    return {"a": a, "b": b, "c": c, "y": 2 + 3 * a * b + np.sin(a) + noise * rng.normal(size=rows)}


def write_csv(path, columns):
    pyarrow.csv.write_csv(pa.table(columns), path)
    return path


def run(*arguments, **options):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return outcome
