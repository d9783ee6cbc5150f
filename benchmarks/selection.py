"""Input selection with default settings, beside Boruta, mRMR and LightGBM. Name parts to run only those."""

import itertools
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

import rayident
from benchmarks.common import COMMAND, data_path, on_single_cores, peak_megabytes, print_header, print_row
from benchmarks.families import HELD_OUT, TUNED, Problem, f1, generate, unrelated
from benchmarks.selectors import SELECTORS, by_rayident, timed, warm_up

SEEDS = range(1, 6)
HEADLINE = ("friedman", "products")
SIZES = ((300, 50, 0.3), (300, 200, 0.1), (1_000, 100, 0.0), (2_000, 50, 0.3), (5_000, 20, 0.1))
MADELON = {29, 49, 65, 106, 129, 154, 242, 282, 319, 337, 339, 379, 434, 443, 452, 454, 456, 473, 476, 494}


def solve(name, family, size, seed):
    problem = generate(family, *size, seed)
    found, seconds = timed(name, problem, seed)
    return f1(found, problem.true), seconds


def speed():
    """Boruta takes minutes, so it only gets the first seed."""
    ways = [(family, name, SEEDS[:1] if name == "Boruta" else SEEDS) for family in HEADLINE for name in SELECTORS]
    cases = [(name, family, (2_000, 1_000, 0.2), seed) for family, name, seeds in ways for seed in seeds]
    outcomes, medians = on_single_cores(solve, cases, warm_up), {}
    print_header("problem", "selector", "exactly right", "seconds", "times ours")
    for family, name, seeds in ways:
        scores, seconds = np.transpose(list(itertools.islice(outcomes, len(seeds))))
        medians[name] = np.median(seconds)
        ratio = medians[name] / medians["rayident"]
        print_row(family, name, f"{sum(scores == 1)} of {len(seeds)}", f"{medians[name]:.1f}", f"{ratio:.1f}")


def families():
    """Each seed has another number of rows, number of candidates and noise."""
    _compare_on_families([*SELECTORS], SIZES)


def without_trend():
    """The fuzzy surface alone, against the default."""
    _compare_on_families(["rayident", "rayident without the trend"], SIZES)


def long_families():
    """Boruta would take hours."""
    _compare_on_families([name for name in SELECTORS if name != "Boruta"], [(100_000, 30, 0.3)])


def _compare_on_families(names, sizes):
    everything, scores = TUNED | HELD_OUT, []
    cases = [(name, family, *run) for family in everything for name in names for run in zip(sizes, SEEDS, strict=False)]
    outcomes = on_single_cores(solve, cases, warm_up)
    print_header("mean F1", *names)
    for family in everything:
        scores.append([np.mean([score for score, _ in itertools.islice(outcomes, len(sizes))]) for _ in names])
        print_row(family + " (held out)" * (family in HELD_OUT), *(f"{score:.2f}" for score in scores[-1]))
    print_row("all", *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def finds_nothing(memory, rows, seed):
    return not by_rayident(unrelated(rows, 1_000, memory, seed), seed)


def nothing():
    for memory, rows in itertools.product((0, 0.99), (400, 2_000)):
        right = sum(on_single_cores(finds_nothing, [(memory, rows, seed) for seed in range(1, 21)]))
        print(f"AR({memory}), {rows:,} rows: no inputs in {right} of 20 runs", flush=True)


def on_madelon(name, seed):
    from sklearn.neighbors import KNeighborsClassifier

    *x, y = np.array(pyarrow.csv.read_csv(data_path("selection/madelon_train.csv.gz")).columns, float)
    x, (seen, unseen) = np.array(x), np.split(np.random.default_rng(seed).permutation(len(y)), [1_500])
    found, seconds = timed(name, Problem(x[:, seen], y[seen], {number - 1 for number in MADELON}), seed, classes=True)
    points = x[sorted(found)].T
    accuracies = [
        KNeighborsClassifier(5).fit(units[seen], y[seen]).score(units[unseen], y[unseen])
        for units in (points, points / points[seen].std(axis=0))
    ]
    return len(found), sum(index + 1 not in MADELON for index in found), *accuracies, seconds


def madelon():
    outcomes = np.reshape(list(on_single_cores(on_madelon, itertools.product(SELECTORS, SEEDS), warm_up)), (-1, 5, 5))
    print_header("selector", "inputs", "noise inputs in all runs", "accuracy", "on standardised inputs", "seconds")
    for name, runs in zip(SELECTORS, outcomes, strict=True):
        inputs, _, *accuracies, seconds = runs.mean(axis=0)
        print_row(
            name, f"{inputs:.1f}", f"{runs[:, 1].sum():.0f}", *(f"{each:.3f}" for each in accuracies), f"{seconds:.1f}"
        )


def wide():
    """Through the command, on Ray."""
    print_header("problem", "exactly right", "longest time, s", "most memory of all processes, MB")
    for family in HEADLINE:
        runs = []
        for seed in SEEDS:
            problem = generate(family, 2_000, 10_000, 0.2, seed)
            with tempfile.TemporaryDirectory() as folder:
                pyarrow.parquet.write_table(pa.table(problem.columns()), data := Path(folder, "data.parquet"))
                command = [COMMAND, "select", data, "-t", "y", "--seed", str(seed), "--out", Path(folder, "run")]
                started = time.perf_counter()
                peak = peak_megabytes(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
                found = json.loads(Path(folder, "run", "result.json").read_text())["selection"]["inputs"]
            runs.append(({int(name[1:]) for name in found} == problem.true, time.perf_counter() - started, peak))
        right, seconds, peaks = zip(*runs, strict=True)
        print_row(family, f"{sum(right)} of {len(runs)}", f"{max(seconds):.0f}", f"{max(peaks):.0f}")


def on_long_table(rows, seed):
    problem = generate("weak", rows, 200, 0.3, seed)
    result = rayident.select(problem.columns(), "y", seed=seed, workers=1)
    return f1({int(name[1:]) for name in result.selection.inputs}, problem.true), result.search.seconds


def long():
    for rows in (100_000, 1_000_000):
        score, seconds = np.mean(list(on_single_cores(on_long_table, [(rows, seed) for seed in SEEDS])), axis=0)
        print(f"{rows:,} rows: F1 {score:.2f}, {seconds:.1f} s of search", flush=True)


def fitted(family, candidates, select, seconds, seed):
    problem = generate(family, 2_500, max(candidates, 20), 0.2, seed)
    others = [index for index in range(len(problem.x)) if index not in problem.true]
    dropped = [f"x{index}" for index in others[max(candidates - len(problem.true), 0) :]]
    options = {"test": 0.2, "time_limit": seconds, "seed": seed, "select": select, "workers": 1}
    return rayident.fit(problem.columns(), "y", exclude=dropped, **options).model.test.r2


def useless_columns():
    print_header("seed", "test R2 with 2,000 useless columns", "without them")
    for seed in SEEDS:
        problem = generate("friedman", 2_500, 2_005, 0.2, seed)
        ways = ((), [f"x{index}" for index in problem.true])
        fits = (rayident.fit(problem.columns(), "y", inputs=way, test=0.2, time_limit=30, seed=seed) for way in ways)
        print_row(seed, *(f"{result.model.test.r2:.4f}" for result in fits))


def when_to_select():
    """Where `fit --select auto` should begin to select: the mean test R2 after 3 s."""
    print_header("candidates", "without selection", "with it")
    for candidates in (10, 25, 50, 100, 400):
        cases = [(family, candidates, select, 3, 1) for select in ("off", "on") for family in TUNED | HELD_OUT]
        scores = np.reshape(list(on_single_cores(fitted, cases)), (2, -1)).mean(axis=1)
        print_row(candidates, *(f"{score:.3f}" for score in scores))


if __name__ == "__main__":
    parts = (
        speed,
        families,
        without_trend,
        long_families,
        nothing,
        madelon,
        wide,
        long,
        useless_columns,
        when_to_select,
    )
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n{part.__name__}\n", flush=True)
            part()
