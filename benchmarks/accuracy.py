"""Errors on the public regression sets, beside Operon's after 10 s. Each run has one core."""

import argparse
import itertools
import time

import numpy as np

import rayident
from benchmarks.common import (
    Outcome,
    load_formula_kernels,
    on_single_cores,
    print_header,
    print_row,
    regression_sets,
    unexplained,
)
from benchmarks.operon import SETUPS, run_operon

OPERON_SECONDS = 10


def run_rayident(target, train, test, seconds, seed):
    started = time.perf_counter()
    result = rayident.fit(train, target, time_limit=seconds, seed=seed, workers=1)
    spent = time.perf_counter() - started
    errors = (unexplained(result.model.predict(rows), rows[target].to_numpy()) for rows in (train, test))
    return Outcome(*errors, result.model.size, result.search.seconds, spent)


def run(tool, problem, seed):
    """`tool` is one of Operon's set-ups, or our time limit."""
    return run_operon(tool, *problem, OPERON_SECONDS, seed) if tool in SETUPS else run_rayident(*problem, tool, seed)


def describe(outcome):
    return f"{outcome.train:.3g}", f"{outcome.test:.3g}", f"{outcome.size:.0f}", f"{outcome.seconds:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    problems = {name: problem for name, *problem in regression_sets()}
    tools, seeds = [options.seconds, *SETUPS], range(1, options.seeds + 1)
    cases = [(tool, problem, seed) for problem in problems.values() for tool in tools for seed in seeds]
    outcomes = on_single_cores(run, cases, load_formula_kernels)

    columns = ("training", "test", "size", "seconds")
    print_header("set", *columns, "of which search", *(f"Operon {column}" for column in columns))
    as_low = np.zeros(2, int)
    for name in problems:
        ours, *theirs = (Outcome(*np.median(list(itertools.islice(outcomes, len(seeds))), axis=0)) for _ in tools)
        best = min(theirs)._replace(test=min(outcome.test for outcome in theirs))
        as_low += np.less_equal(ours[:2], best[:2])
        print_row(name, *describe(ours), f"{ours.search_seconds:.1f}", *describe(best))
    print(f"\nErrors are 1 - R2. As low as Operon's: training on {as_low[0]}, test on {as_low[1]} of {len(problems)}.")


if __name__ == "__main__":
    main()
