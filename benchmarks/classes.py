"""Wrong answers and log loss of formulas and rules after 10 s, beside four rivals'. Each run has one core.

Every third table of suites/classes, from the first on, is only for checking. The defaults were tuned on the others.
"""

import itertools
import logging
import sys
import time
import tracemalloc
import warnings

import numpy as np
import pyarrow.csv
from imodels import FIGSClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import rayident
from benchmarks.common import data_path, inputs_of, on_single_cores, print_header, print_row, suite_tables

SECONDS, SEEDS, CONDITIONS = 10, (1, 2, 3), 12
RIVALS = {
    "logistic regression": lambda _: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "random forest": lambda seed: RandomForestClassifier(random_state=seed),
    "tree of 12 leaves": lambda seed: DecisionTreeClassifier(max_leaf_nodes=CONDITIONS, random_state=seed),
    "FIGS": lambda seed: FIGSClassifier(max_rules=CONDITIONS, random_state=seed),
}
FORMS = ("formula", "rules")


def load_kernels():
    logging.disable(logging.WARNING)
    columns = {"x": np.arange(50.0), "y": np.arange(50) > 20}
    for form in FORMS:
        rayident.fit(columns, "y", form=form, select="on", evaluations=1_000)


def run(tool, target, train, test, seed):
    """The percentage of wrong answers, the log loss, the size, and the printed estimate of the first."""
    truth, size, estimate = np.array(test[target].to_pylist()), np.nan, np.nan
    if tool in FORMS:
        settings = {"task": "classification", "form": tool, "time_limit": SECONDS, "workers": 1}
        model = rayident.fit(train, target, seed=seed, **settings).model
        labels, shares = np.array(model.labels), np.nan_to_num(model.probabilities(test), nan=1 / len(model.labels))
        answers, size, estimate = model.predict(test), model.size, 100 * (1 - model.validation.accuracy)
    else:
        labels, indices = np.unique(train[target].to_pylist(), return_inverse=True)
        with warnings.catch_warnings(action="ignore"):
            rival = RIVALS[tool](seed).fit(inputs_of(train, target), indices)
        shares = rival.predict_proba(inputs_of(test, target))
        answers = labels[shares.argmax(axis=1)]
    order = np.argsort(labels)
    return 100 * np.mean(answers != truth), log_loss(truth, shares[:, order], labels=labels[order]), size, estimate


def suite():
    problems, tools = {name: problem for name, *problem in suite_tables("classes")}, [*RIVALS, *FORMS]
    cases = [(tool, *problem, seed) for problem in problems.values() for tool in tools for seed in SEEDS]
    outcomes = np.reshape([*on_single_cores(run, cases, load_kernels)], (len(problems), len(tools), len(SEEDS), -1))
    means, is_for_checking = outcomes.mean(axis=2), np.arange(len(problems)) % 3 == 0

    def cells(own):
        return [f"{wrong:.1f} / {loss:.3f}" + f" / {size:.0f}" * bool(size >= 0) for wrong, loss, size, _ in own]

    print_header("% wrong / log loss / size", *tools)
    for name, own, checks in zip(problems, means, is_for_checking, strict=True):
        print_row(name + " (checking)" * bool(checks), *cells(own))
    for title, part in {"checking": is_for_checking, "tuning": ~is_for_checking, "all": slice(None)}.items():
        print_row(f"mean, {title}", *cells(means[part].mean(axis=0)))
    print("Printed estimates of the percentage, on all:", means[:, -len(FORMS) :, -1].mean(axis=0).round(1))


def thyroid():
    table = pyarrow.csv.read_csv(data_path("papers/thyroid.csv"))
    train, test = table[: len(table) * 4 // 5], table[len(table) * 4 // 5 :]
    tools, seeds = [*RIVALS, *FORMS], range(1, 6)
    cases = [(tool, "class", train, test, seed) for tool in tools for seed in seeds]
    outcomes = on_single_cores(run, cases, load_kernels)
    print_header("thyroid", "% right", "log loss", "size")
    for tool in tools:
        wrong, loss, size, _ = np.median([*itertools.islice(outcomes, len(seeds))], axis=0)
        print_row(tool, f"{100 - wrong:.2f}", f"{loss:.3f}", f"{size:.0f}" if size >= 0 else "")


def cost_of(classes, form):
    """Seconds and megabytes of each use, on 10,000 rows of 10 inputs round a random centre for each class."""
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=10_000)
    inputs = 2 * rng.normal(size=(classes, 10))[labels] + rng.normal(size=(len(labels), 10))
    table = {f"x{place}": column for place, column in enumerate(inputs.T)} | {"y": labels}
    settings, found = {"task": "classification", "form": form, "evaluations": 30_000, "workers": 1, "seed": 1}, []
    uses = (
        lambda: found.append(rayident.fit(table, "y", **settings).model),
        lambda: found[0].refit(table),
        lambda: found[0].predict(table),
    )
    cells = []
    for use in uses:
        started = time.perf_counter()
        use()
        seconds = time.perf_counter() - started
        tracemalloc.start()
        use()
        cells.append(f"{seconds:.3g} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()
    return cells


def many():
    cases = [*itertools.product((10, 30, 100), FORMS)]
    print_header("classes", "form", "fit", "refit", "predict")
    for case, cells in zip(cases, on_single_cores(cost_of, cases, load_kernels), strict=True):
        print_row(*case, *cells)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("suite", "thyroid", "many"):
        globals()[part]()
