"""How often `fit` recovers a known law, with default settings on one core.

As in SRBench, a law is recovered if the model's difference from it, or its ratio to it, simplifies to a constant, and
noise is a share of the target's root mean square. Defaults were tuned on every second equation, from the first on.
"""

import argparse
import csv
import signal
from typing import NamedTuple

import numpy as np
import pyarrow.csv
import sympy

import rayident
from benchmarks.common import data_path, load_formula_kernels, on_single_cores, print_header, print_row

SECONDS_TO_SIMPLIFY = 10


class Suite(NamedTuple):
    source: str
    rows: int = 10_000
    noise: float = 0.0
    most_variables: int = 99


SUITES = {
    "feynman": Suite("feynman"),
    "noisy": Suite("feynman", noise=0.01),
    "strogatz": Suite("strogatz"),
    "small": Suite("feynman", rows=25, noise=0.02, most_variables=3),
}


def laws_of(suite):
    with data_path(f"groundtruth/{suite.source}.csv").open() as listing:
        return [law for law in csv.DictReader(listing) if len(law.get("variables", "").split()) <= suite.most_variables]


def table_of(law, suite, seed):
    if "variables" not in law:
        table = pyarrow.csv.read_csv(data_path(f"groundtruth/{law['name']}.csv"))
        return {name: table[name].to_numpy() for name in table.column_names}
    rng, ranges = np.random.default_rng(seed), [entry.split(":") for entry in law["variables"].split()]
    inputs = {name: rng.uniform(float(low), float(high), suite.rows) for name, low, high in ranges}
    truth = rayident.Model(formula=law["formula"]).predict(inputs)
    return inputs | {"target": truth + suite.noise * np.sqrt(np.mean(truth**2)) * rng.standard_normal(suite.rows)}


def is_recovered(model, law, table):
    predicted, truth = model.predict(table), rayident.Model(formula=law["formula"]).predict(table)
    with np.errstate(all="ignore"):
        is_shifted = np.ptp(predicted - truth) < 1e-7 * np.ptp(truth)
        is_scaled = np.nanstd(predicted / truth) < 1e-7 * abs(np.nanmean(predicted / truth))
    if not (is_shifted or is_scaled) or "where(" in model.formula:
        return False
    names = {name: sympy.Symbol(name, positive=bool(table[name].min() > 0) or None, real=True) for name in table}
    found, true = (sympy.sympify(text, names, rational=True) for text in (model.formula, law["formula"]))

    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SECONDS_TO_SIMPLIFY)
    try:
        forms = [found / true] * int(is_scaled) + [found - true] * int(is_shifted)
        return any(not sympy.simplify(form).free_symbols for form in forms)
    except TimeoutError:
        return False
    finally:
        signal.alarm(0)


def run(law, suite, budget, seed):
    table = table_of(law, suite, seed)
    result = rayident.fit(table, "target", seed=seed, workers=1, **budget)
    return is_recovered(result.model, law, table), result.model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=[*SUITES], help=", ".join(SUITES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--evaluations", type=int, help="instead of 10 s")
    parser.add_argument("--tuning", action="store_true", help="only the equations to tune on; shows the misses")
    options = parser.parse_args()
    budget = {"evaluations": options.evaluations} if options.evaluations else {"time_limit": 10}
    print_header("suite", "laws", "recovered", "of those tuned on", "of the others")
    for name in options.suites:
        everything = laws_of(SUITES[name]._replace(most_variables=99))
        laws = [law for law in laws_of(SUITES[name]) if law in everything[::2] or not options.tuning]
        cases = [(law, SUITES[name], budget, seed) for law in laws for seed in range(1, options.seeds + 1)]
        hits = {True: [], False: []}
        for (law, *_), (is_hit, model) in zip(cases, on_single_cores(run, cases, load_formula_kernels), strict=True):
            hits[law in everything[::2]].append(is_hit)
            if options.tuning and not is_hit:
                print(f"{law['formula']}  ->  {1 - model.train.r2:.1e}  {model.formula[:120]}", flush=True)
        shares = (f"{np.mean(some):.0%}" if some else "" for some in (hits[True] + hits[False], *hits.values()))
        print_row(name, len(laws), *shares)


if __name__ == "__main__":
    main()
