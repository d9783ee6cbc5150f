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
    return f"{outcome.train:.3g} / {outcome.test:.3g} / {outcome.size:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, nargs="+", default=[1, 2, 10, 60])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--long-seeds", type=int, default=5, help="for runs that are longer than Operon's")
    options = parser.parse_args()
    problems = {name: problem for name, *problem in regression_sets()}
    seeds = {seconds: options.long_seeds if seconds > OPERON_SECONDS else options.seeds for seconds in options.seconds}
    seeds |= dict.fromkeys(SETUPS, options.seeds)
    cases = [(tool, own, seed + 1) for own in problems.values() for tool in seeds for seed in range(seeds[tool])]
    outcomes = on_single_cores(run, cases, load_formula_kernels)

    print_header("training / test / size", "Operon, 10 s", *(f"{seconds:g} s" for seconds in options.seconds))
    ours, theirs, blow_ups = [], [], 0
    for name in problems:
        runs = [np.array(list(itertools.islice(outcomes, count))) for count in seeds.values()]
        medians = [Outcome(*np.median(own, axis=0)) for own in runs]
        ours.append(medians[: -len(SETUPS)])
        theirs.append(min(medians[-len(SETUPS) :])._replace(test=min(own.test for own in medians[-len(SETUPS) :])))
        blow_ups += np.array([(own[:, 1] > 1).sum() for own in runs[: -len(SETUPS)]]) * (theirs[-1].test < 1)
        print_row(name, *map(describe, (theirs[-1], *ours[-1])))
    ours, theirs = np.moveaxis(ours, 2, 0), np.transpose(theirs)[:, :, None]
    print_row("sets with a training error as low", "", *(ours[0] <= theirs[0]).sum(axis=0))
    print_row("sets with a test error as low", "", *(ours[1] <= theirs[1]).sum(axis=0))
    print_row(
        "test error over Operon's, geometric mean", "", *np.exp(np.log(ours[1] / theirs[1]).mean(axis=0)).round(2)
    )
    print_row("median size", np.median(theirs[2]), *np.median(ours[2], axis=0))
    print_row("runs with a test R² below 0", "", *blow_ups)
    print_row("seconds of search", OPERON_SECONDS, *np.median(ours[3], axis=0).round(2))
    print_row(
        "seconds from the table to the model", np.median(theirs[4]).round(2), *np.median(ours[4], axis=0).round(2)
    )


if __name__ == "__main__":
    main()
