"""The thyroid table with default settings: as a regression, with and without sliding windows.

Also how long `fit` takes to end by itself on each public table.
"""

import itertools
import sys

import numpy as np

import rayident
from benchmarks.common import data_path, load_formula_kernels, on_single_cores, print_header, print_row, regression_sets

SEEDS = range(1, 6)
WAYS = {
    "regression, 30 s": {"task": "regression", "time_limit": 30},
    "regression, until pressure ends it": {"task": "regression"},
    "the same without windows": {"task": "regression", "sliding_window": "off"},
    "the same without racing": {"task": "regression", "racing": False},
    "the same without either": {"task": "regression", "racing": False, "sliding_window": "off"},
}

# Windows are what is measured here, and folds have none.
BY_VALIDATION = {"folds": 0, "nonnegative": False, "drop_wild_rows": False}


def run(settings, seed):
    result = rayident.fit(
        data_path("papers/thyroid.csv"), "class", test=0.2, seed=seed, workers=1, **BY_VALIDATION | settings
    )
    variance = np.loadtxt(data_path("papers/thyroid.csv"), delimiter=",", skiprows=1, usecols=-1).var()
    test, search = result.model.test, result.search
    quality = test.rmse**2 / variance
    return quality, result.model.size, search.seconds, search.evaluations / 1e6, search.rows_evaluated / 1e9


def report(way, outcomes):
    quality, size, *effort = np.median(outcomes, axis=0)
    print_row(way, f"{quality:.4f}", f"{size:.0f}", *(f"{figure:.2f}" for figure in effort))


def regression():
    outcomes = on_single_cores(run, itertools.product(WAYS.values(), SEEDS), load_formula_kernels)
    for way in WAYS:
        report(way, list(itertools.islice(outcomes, len(SEEDS))))


def no_budget():
    seconds = {name: rayident.fit(train, target, seed=1).search.seconds for name, target, train, _ in regression_sets()}
    print("\nSeconds without a budget, on two cores:", seconds)


if __name__ == "__main__":
    print_header("way", "scaled test MSE", "size", "seconds", "million children", "billion rows")
    for part in sys.argv[1:] or ("regression", "no_budget"):
        globals()[part]()
