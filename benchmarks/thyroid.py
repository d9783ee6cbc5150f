"""The thyroid table with default settings: as classes, as a regression, and with and without sliding windows."""

import itertools

import numpy as np

import rayident
from benchmarks.common import data_path, load_formula_kernels, on_single_cores, print_header, print_row

SEEDS = range(1, 6)
WAYS = {
    "classes, 30 s": {"task": "classification", "time_limit": 30},
    "regression, 30 s": {"task": "regression", "time_limit": 30},
    "regression, until pressure ends it": {"task": "regression"},
    "the same without windows": {"task": "regression", "sliding_window": "off"},
    "the same without racing": {"task": "regression", "racing": False},
    "the same without either": {"task": "regression", "racing": False, "sliding_window": "off"},
}


def run(settings, seed):
    result = rayident.fit(data_path("papers/thyroid.csv"), "class", test=0.2, seed=seed, workers=1, **settings)
    variance = np.loadtxt(data_path("papers/thyroid.csv"), delimiter=",", skiprows=1, usecols=-1).var()
    test, search = result.model.test, result.search
    quality = test.accuracy if result.model.labels else test.rmse**2 / variance
    return quality, result.model.size, search.seconds, search.evaluations / 1e6, search.rows_evaluated / 1e9


def main():
    outcomes = on_single_cores(run, itertools.product(WAYS.values(), SEEDS), load_formula_kernels)
    print_header("way", "test accuracy or scaled MSE", "size", "seconds", "million children", "billion rows")
    for way in WAYS:
        quality, size, *effort = np.median(list(itertools.islice(outcomes, len(SEEDS))), axis=0)
        print_row(way, f"{quality:.4f}", f"{size:.0f}", *(f"{figure:.2f}" for figure in effort))


if __name__ == "__main__":
    main()
