"""Test errors on public tables, beside Operon's after 10 s and three plain rivals'. Each run has one core.

Every second table of suites/tables, from the first on, is only for checking. The defaults were tuned on the others.
"""

import argparse
import itertools
import logging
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
    suite_tables,
    unexplained,
)
from benchmarks.operon import SETUPS, run_operon
from benchmarks.rivals import RIVALS, run_rival

OPERON_SECONDS = 10
# The bare search only lowers the training error, as Operon does.
BARE = {"validation": 0, "parsimony": 0.0001, "select": "off", "laws": False, "loss": "squared"}
OURS = {"bare, 1 s": BARE | {"time_limit": 1}} | {f"{seconds} s": {"time_limit": seconds} for seconds in (1, 10, 60)}


def run_rayident(settings, target, train, test, seed):
    logging.disable(logging.WARNING)
    started = time.perf_counter()
    result = rayident.fit(train, target, seed=seed, workers=1, **settings)
    spent, model = time.perf_counter() - started, result.model
    errors = (unexplained(model.predict(rows), rows[target].to_numpy()) for rows in (train, test))
    estimate = model.validation.rmse**2 / test[target].to_numpy().var() if model.validation else np.nan
    return Outcome(*errors, model.size, result.search.seconds, spent, estimate)


def run(tool, problem, seed):
    if tool in SETUPS:
        return run_operon(tool, *problem, OPERON_SECONDS, seed)
    return run_rival(tool, *problem, seed) if tool in RIVALS else run_rayident(OURS[tool], *problem, seed)


def medians(problems, seeds):
    """Yields each table's name, and each tool's median outcome. Operon's errors are the better of its set-ups'."""
    cases = [(tool, own, seed + 1) for own in problems.values() for tool in seeds for seed in range(seeds[tool])]
    outcomes = on_single_cores(run, cases, load_formula_kernels)
    for name in problems:
        own = {tool: Outcome(*np.median([*itertools.islice(outcomes, count)], axis=0)) for tool, count in seeds.items()}
        setups = [own.pop(setup) for setup in SETUPS]
        yield name, own | {"Operon": min(setups)._replace(test=min(each.test for each in setups))}


def summarise(title, tables, shuffled, tools):
    def ratios(tool, *rivals):
        return np.array([own[tool].test / min(own[rival].test for rival in rivals) for own in tables.values()])

    def mean_of(values):
        return f"{np.exp(np.log(values).mean()):.2f}"

    def median_of(tool, figure, names=tables):
        return np.median([figure(tables[name][tool]) for name in names])

    rows = {
        "test error over Operon's, geometric mean": lambda tool: mean_of(ratios(tool, "Operon")),
        "tables with a lower one": lambda tool: (ratios(tool, "Operon") < 1).sum(),
        "over the best of the three rivals": lambda tool: mean_of(ratios(tool, *RIVALS)),
        "over ridge, at most": lambda tool: f"{ratios(tool, 'ridge').max():.2f}",
        "over that of 10 s: mean, at most": lambda tool: f"{mean_of(own := ratios(tool, '10 s'))}, {own.max():.2f}",
        "median size": lambda tool: f"{median_of(tool, lambda own: own.size):.0f}",
        "estimate over test error, median of the shuffled": lambda tool: (
            f"{median_of(tool, lambda own: own.estimate / own.test, shuffled & tables.keys()):.2f}"
        ),
        "tables with a training error as low as Operon's": lambda tool: sum(
            own[tool].train <= own["Operon"].train for own in tables.values()
        ),
        "seconds from the table to the model": lambda tool: f"{median_of(tool, lambda own: own.seconds):.2f}",
    }
    print()
    print_header(f"{title}, {len(tables)} tables", *tools)
    for name, figure in rows.items():
        print_row(name, *map(figure, tools))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--long-seeds", type=int, default=3, help="for 60 s; 0 leaves that out")
    parser.add_argument("--tuning", action="store_true", help="only the tables to tune on")
    parser.add_argument("--table", help="only this one")
    options = parser.parse_args()
    suite = {name: problem for name, *problem in suite_tables()}
    parts = {"checking": [*suite][::2], "tuning": [*suite][1::2]}
    problems = suite | {name: problem for name, *problem in regression_sets()}
    parts["tuning"] += [name for name in problems if name not in suite]
    parts = {"tuning": parts["tuning"]} if options.tuning else parts | {"all": [*problems]}
    parts = {"only": [options.table]} if options.table else parts
    seeds = dict.fromkeys([*OURS, *SETUPS, *RIVALS], options.seeds) | {"60 s": options.long_seeds}
    seeds = {tool: count for tool, count in seeds.items() if count}
    ours, tables = [tool for tool in OURS if tool in seeds], {}

    print_header("test error / size", *RIVALS, "Operon", *ours)
    for name, own in medians({name: problems[name] for part in parts.values() for name in part}, seeds):
        tables[name] = own
        formulas = (f"{own[tool].test:.3g} / {own[tool].size:.0f}" for tool in ("Operon", *ours))
        print_row(name, *(f"{own[rival].test:.3g}" for rival in RIVALS), *formulas)
    for title, names in parts.items():
        summarise(title, {name: tables[name] for name in names}, suite.keys(), ours)


if __name__ == "__main__":
    main()
