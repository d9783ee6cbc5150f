"""The thyroid table with default settings: as classes, as a regression, and with and without sliding windows.

Also how long `fit` takes to end by itself on each public table.
"""

import itertools
import sys

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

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


def run(settings, seed, workers=1):
    result = rayident.fit(
        data_path("papers/thyroid.csv"), "class", test=0.2, seed=seed, workers=workers, **BY_VALIDATION | settings
    )
    variance = np.loadtxt(data_path("papers/thyroid.csv"), delimiter=",", skiprows=1, usecols=-1).var()
    test, search = result.model.test, result.search
    quality = test.accuracy if result.model.labels else test.rmse**2 / variance
    return quality, result.model.size, search.seconds, search.evaluations / 1e6, search.rows_evaluated / 1e9


def report(way, outcomes):
    quality, size, *effort = np.median(outcomes, axis=0)
    print_row(way, f"{quality:.4f}", f"{size:.0f}", *(f"{figure:.2f}" for figure in effort))


def classes():
    report("classes, 30 s, two cores", [run({"task": "classification", "time_limit": 30}, seed, 2) for seed in SEEDS])


def trees():
    """What the same rows allow."""
    table = np.loadtxt(data_path("papers/thyroid.csv"), delimiter=",", skiprows=1)
    train, test = np.split(table, [len(table) * 4 // 5])
    peers = [DecisionTreeClassifier(max_leaf_nodes=14), DecisionTreeClassifier(), RandomForestClassifier()]
    for peer in peers:
        peer.set_params(random_state=0).fit(train[:, :-1], train[:, -1])
        print_row(peer, f"{peer.score(test[:, :-1], test[:, -1]):.4f}", "", "", "", "")


def regression():
    outcomes = on_single_cores(run, itertools.product(WAYS.values(), SEEDS), load_formula_kernels)
    for way in WAYS:
        report(way, list(itertools.islice(outcomes, len(SEEDS))))


def no_budget():
    seconds = {name: rayident.fit(train, target, seed=1).search.seconds for name, target, train, _ in regression_sets()}
    print("\nSeconds without a budget, on two cores:", seconds, "thyroid:", run({"task": "classification"}, 1, 2)[2])


if __name__ == "__main__":
    print_header("way", "test accuracy or scaled MSE", "size", "seconds", "million children", "billion rows")
    for part in sys.argv[1:] or ("classes", "trees", "regression", "no_budget"):
        globals()[part]()
