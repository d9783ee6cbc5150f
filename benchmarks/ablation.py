"""Take each heuristic out in turn, on the tables that nothing was tuned on. Each run has one core."""

import argparse
import contextlib
from unittest import mock

import numpy as np
import pyarrow.csv

from benchmarks.accuracy import run_rayident
from benchmarks.common import data_path, load_formula_kernels, on_single_cores, print_header, print_row, suite_tables

# Settings, or else names in the package with what replaces them.
WITHOUT = {
    "nothing": {},
    "folds": {"folds": 0},
    "the vote's rows in the last search": {"fitting.vote._LEAST_WEIGHT": 1},
    "sums of the voters' terms as starts": {"search.formulas.pooled_sums": lambda *_: []},
    "costs of waves, jumps and exponents": {"costs": {}},
    "the linear contender and its inputs": {"linear_size": 0, "widen_selection": False},
    "the penalty on terms that reach far": {"fitting.tasks.task._USUAL_RANGE": 0},
    "tuning of inner constants": {"tuning": False},
    "racing": {"racing": False},
    "children of the archive": {"archive_share": 0},
    "migration": {"migrants": 0},
    "the search for a law": {"laws": False},
}


def run(name, problem, seconds, seed):
    with contextlib.ExitStack() as patches:
        settings = {"time_limit": seconds}
        for key, value in WITHOUT[name].items():
            if "." in key:
                patches.enter_context(mock.patch(f"rayident.{key}", value))
            else:
                settings[key] = value
        return run_rayident(settings, *problem, seed)


def problems():
    """The shuffled tables for checking, and two whose later rows have drifted."""
    yield from [problem for _, *problem in suite_tables()][::2]
    for year, target, other in [(2012, "CO", "NOX"), (2013, "NOX", "CO")]:
        table = pyarrow.csv.read_csv(data_path(f"plant/turbine_{year}.csv.gz")).drop_columns(other)
        yield target, table[:3_000], table[3_000:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the heuristics with one of these in their name")
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--seeds", type=int, default=8)
    options = parser.parse_args()
    names = [name for name in WITHOUT if name == "nothing" or any(word in name for word in options.words or [""])]
    tables, seeds = [*problems()], range(1, options.seeds + 1)
    cases = [(name, problem, options.seconds, seed) for name in names for problem in tables for seed in seeds]
    outcomes, whole = on_single_cores(run, cases, load_formula_kernels), None
    print_header("without", "test error over that with all, geometric mean", "its standard error", "median size")
    for name in names:
        own = [next(outcomes) for _ in tables for _ in seeds]
        # A run that is worse than ten times a constant counts as that, or it alone would decide.
        logs = np.log(np.reshape([min(outcome.test, 10) for outcome in own], (len(tables), -1)))
        whole = logs if whole is None else whole
        doubt = np.sqrt((logs - whole).var(axis=1, ddof=1).mean() / logs.size)
        print_row(name, f"{np.exp((logs - whole).mean()):.2f}", f"{doubt:.2f}", np.median([each.size for each in own]))


if __name__ == "__main__":
    main()
