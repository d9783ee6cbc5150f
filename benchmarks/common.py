"""What the benchmarks share: the data folder, pinning to one core, and printing tables."""

import contextlib
import csv
import multiprocessing
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow.csv

COMMAND = str(Path(sys.executable).with_name("rayident"))


class Outcome(NamedTuple):
    train: float  # 1 - R2, in float64
    test: float
    size: int
    search_seconds: float
    seconds: float  # from the table in memory to the model
    estimate: float = np.nan  # of the test error, as printed


def unexplained(predicted, measured):
    share = np.mean((predicted - measured) ** 2) / np.var(measured)
    return float(share) if np.isfinite(share) else np.inf


def inputs_of(table, target):
    return np.column_stack([table[name].to_numpy() for name in table.column_names if name != target]).astype(float)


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


def suite_tables(suite="tables"):
    """Likewise for suites/tables or suites/classes, whose rows are shuffled."""
    with data_path(f"suites/{suite}/index.csv").open() as index:
        for entry in csv.DictReader(index):
            table = pyarrow.csv.read_csv(data_path(f"suites/{suite}") / entry["file"])
            table, stop = table.select([*entry["inputs"].split(), entry["targets"]]), entry["split"].split(":")[1]
            stop = int(stop.rstrip("*"))
            yield entry["file"].split(".")[0], entry["targets"], table[:stop], table[stop:]


def pin_to_one_core():
    """Start the benchmark again on one core, so that the threads of every library are bound to it too."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) > 1:
        os.sched_setaffinity(0, {max(allowed)})
        os.execv(sys.executable, sys.orig_argv)


def on_single_cores(job, cases, warm_up=None):
    """Yield `job(*case)` for each case in turn. They run side by side, each with one core to itself."""
    context, cores = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
    free = context.Queue()
    for core in cores:
        free.put(core)
    with ProcessPoolExecutor(len(cores), context, _take_core, (free, warm_up)) as pool:
        yield from pool.map(job, *zip(*cases, strict=True))


def _take_core(free, warm_up):
    core = free.get()
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})
    if warm_up:
        warm_up()


def load_formula_kernels():
    import rayident

    rayident.fit({"x": np.arange(50.0), "y": np.arange(50.0) ** 2}, "y", evaluations=100)


def fastest(action, repeats=7):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def family_megabytes(process):
    """The memory of a process and all that it has started, by name. A shared page is split among its users."""
    sizes = Counter()
    with contextlib.suppress(psutil.Error):
        for member in (head := psutil.Process(process.pid), *head.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                sizes[member.name().split(".")[0]] += member.memory_full_info().pss / 1e6
    return sizes


def peak_megabytes(process):
    """Wait for the process to end."""
    peak = 0
    while process.poll() is None:
        peak = max(peak, family_megabytes(process).total())
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.3)
    return peak


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
