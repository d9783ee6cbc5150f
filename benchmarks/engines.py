"""Ray: the gain from a second core, an actor's private memory, and the time to start."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil

import rayident
from benchmarks.common import COMMAND, data_path, print_header, print_row


def fit_command(folder, *options):
    data = data_path("regression/chemical_1_tower.csv.gz")
    return [COMMAND, "fit", data, "-t", "target", "--seed", "1", "--out", tempfile.mkdtemp(dir=folder), *options]


def searches(folder, *placements):
    """Run one search for each (cores, islands), all at once. Each island has the same work."""
    running = []
    for cores, islands in placements:
        options = ("--islands", str(islands), "--population", "200", "--evaluations", str(600_000 * islands), "--json")
        command = ["taskset", "-c", ",".join(map(str, cores)), *fit_command(folder, *options)]
        running.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
    return [json.loads(process.communicate()[0])["search"] for process in running]


def scaling(folder):
    """Two separate halves show what the machine's second core is worth without any barrier between the two."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    print_header("one core, s", "two cores, s", "gain", "share at barriers", "gain of two separate halves")
    for _ in range(3):
        (one,), (two,) = searches(folder, ([first], 8)), searches(folder, ([first, second], 8))
        assert one["rows_evaluated"] == two["rows_evaluated"], "the work was not the same"
        halves = max(half["seconds"] for half in searches(folder, ([first], 4), ([second], 4)))
        figures = one["seconds"], two["seconds"], one["seconds"] / two["seconds"]
        barriers = two["barrier_seconds"] / two["seconds"]
        print_row(*(f"{figure:.2f}" for figure in figures), f"{barriers:.1%}", f"{one['seconds'] / halves:.2f}")


def memory(_):
    """With 2,500 columns, the islands read every page of the table within a few epochs."""
    values = np.random.default_rng(0).random((2500, 100_000))
    data = {f"x{index}": column for index, column in enumerate(values)} | {"y": values.sum(axis=0)}
    actors = []

    def watch(_):
        children = psutil.Process().children(recursive=True)
        actors[:] = [child.memory_info() for child in children if child.name().startswith("ray::Worker")]

    rayident.fit(
        data,
        "y",
        validation=0,
        search_rows=100_000,
        select="off",
        engine="ray",
        workers=2,
        evaluations=30_000,
        watch=watch,
    )
    mapped, own = max((actor.shared / 1e6, (actor.rss - actor.shared) / 1e6) for actor in actors)
    print(
        f"A table of {values.size * 4 / 1e6:.0f} MB: an actor shares {mapped:.0f} MB, and has {own:.0f} MB of its own."
    )


def seconds_until(command, sign, **environment):
    started, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, env=os.environ | environment, **pipes) as process:
        seconds = next(time.perf_counter() - started for line in process.stdout if sign in line)
        process.communicate()
    return seconds


def start_up(folder):
    def first_epoch(*options, **environment):
        return seconds_until(fit_command(folder, "--evaluations", "1000", *options), "evaluations/s", **environment)

    print(f"--help: {statistics.median(seconds_until([COMMAND, '--help'], 'Usage') for _ in range(5)):.2f} s")
    for engine in ("ray", "threads"):
        seconds = statistics.median(first_epoch("--engine", engine) for _ in range(3))
        print(f"First epoch on {engine}: {seconds:.1f} s")
    print(f"The same with compiling: {first_epoch('--engine', 'threads', RAYIDENT_CACHE=folder):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ("scaling", "memory", "start_up"):
            globals()[part](scratch)
