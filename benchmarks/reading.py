"""Reading a clean CSV file into columns of numbers, beside `pyarrow.csv`. Each reading has a process of its own."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.common import print_header, print_row
from rayident.data.table.table import Table

SHAPES = {"1 GB": (2_700_000, 20), "10,000 columns": (2_000, 10_000)}


def write(path, rows, columns):
    values = np.random.default_rng(0).normal(size=(columns, rows))
    pyarrow.csv.write_csv(pa.table(list(values), [f"c{k}" for k in range(columns)]), path)


def by_arrow(path):
    return pyarrow.csv.read_csv(path)


def by_rayident(path):
    table = Table.read(path)
    return [table.numbers(name) for name in table.names]


def measure(read, path):
    """Seconds, and the growth of the peak memory in bytes."""
    Table.read({"warm": [1.0]}).numbers("warm")
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    read(path)
    return time.perf_counter() - started, 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)


def apart(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main():
    print_header("table", "rayident, s", "pyarrow.csv, s", "ratio", "peak memory over the numeric table")
    for name, (rows, columns) in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            apart(write, path := Path(folder, "table.csv"), rows, columns)
            rounds = [[apart(measure, read, path) for read in (by_rayident, by_arrow)] for _ in range(3)]
        (ours, memory), (theirs, _) = np.median(rounds, axis=0)
        print_row(name, *(f"{figure:.2f}" for figure in (ours, theirs, ours / theirs, memory / (8 * rows * columns))))


if __name__ == "__main__":
    main()
