"""What the benchmarks share: the data folder, pinning to one core, and printing tables."""

import csv
import os
import sys
from pathlib import Path

import pyarrow.csv


def data_path(name):
    if "RAYIDENT_DATA" not in os.environ:
        sys.exit("Set RAYIDENT_DATA to the folder of public tables that docs/benchmarks.md describes.")
    return Path(os.environ["RAYIDENT_DATA"]) / name


def regression_sets():
    """Name, target, training rows and test rows of each table in index.csv."""
    with data_path("index.csv").open() as index:
        for entry in csv.DictReader(index):
            table = pyarrow.csv.read_csv(data_path(entry["file"]))
            start, stop = map(int, entry["train_rows"].split(":"))
            yield Path(entry["file"]).name.split(".")[0], entry["target"], table[start:stop], table[stop:]


def pin_to_one_core():
    """Start the benchmark again on one core, so that the threads of every library are bound to it too."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) > 1:
        os.sched_setaffinity(0, {max(allowed)})
        os.execv(sys.executable, sys.orig_argv)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
