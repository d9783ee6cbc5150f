"""Take each heuristic out in turn, on the tables that nothing was tuned on. Each run has one core."""

import argparse
import contextlib
from unittest import mock

import numpy as np

from benchmarks.accuracy import run_rayident
from benchmarks.common import load_formula_kernels, on_single_cores, print_header, print_row, suite_tables

# Settings, or else names in the package with what replaces them.
WITHOUT = {
    "nothing": {},
    "nothing, other seeds": {},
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
        return run_rayident(settings, *problem, seed + 100 * name.endswith("seeds"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    problems, seeds = [problem for _, *problem in suite_tables()][::2], range(1, options.seeds + 1)
    cases = [(name, problem, options.seconds, seed) for name in WITHOUT for problem in problems for seed in seeds]
    outcomes, whole = on_single_cores(run, cases, load_formula_kernels), None
    print_header("without", "test error over that with all, geometric mean", "median size")
    for name in WITHOUT:
        own = [next(outcomes) for _ in problems for _ in seeds]
        errors = np.median(np.reshape([outcome.test for outcome in own], (len(problems), -1)), axis=1)
        whole = errors if whole is None else whole
        print_row(name, f"{np.exp(np.log(errors / whole).mean()):.2f}", np.median([outcome.size for outcome in own]))


if __name__ == "__main__":
    main()
