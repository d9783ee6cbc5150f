"""The five scenarios of the sliding-window paper on the thyroid table, beside the paper's own figures."""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
from matplotlib.figure import Figure

import rayident
from benchmarks.common import data_path, on_single_cores, print_header, print_row

SCENARIOS = Path(__file__).parent.parent / "examples" / "sliding-window-paper"
SEEDS = range(1, 6)
TRAINING_ROWS = 5760
# Generations, children, speed-up, then the best and the mean error on the training rows and on the test rows.
PAPER = {
    1: (1500, 3_000_000, 1.00, 0.316, 0.410, 0.381, 0.444),
    2: (64.4, 2_717_679, 1.10, 0.155, 0.283, 0.251, 0.341),
    3: (65.6, 3_199_551, 2.40, 0.166, 0.193, 0.219, 0.233),
    4: (59.8, 1_925_755, 3.18, 0.166, 0.246, 0.199, 0.310),
    5: (62.6, 2_483_117, 3.10, 0.125, 0.173, 0.220, 0.252),
}
PAPER_CONFUSION = {"1": (29, 0, 2), "2": (5, 63, 19), "3": (0, 1, 1290)}  # by predicted class, then true class


def run(scenario, seed):
    table = pyarrow.csv.read_csv(data_path("papers/thyroid.csv"))
    with tempfile.TemporaryDirectory() as folder:
        result = rayident.fit(table, config=SCENARIOS / f"scenario-{scenario}.toml", seed=seed, out=folder)
        history = pyarrow.parquet.read_table(Path(folder, "history.parquet"))
    # The second class's formula is the regression that the thresholds cut up, but for its offset.
    model, classes = result.front[-1], table["class"].to_numpy()
    misses = rayident.Model(formula=model.formula["2"]).predict(table) - classes
    squares = np.square(misses - misses[:TRAINING_ROWS].mean()) / classes.var()
    errors = squares[:TRAINING_ROWS].mean(), np.nanmean(squares[TRAINING_ROWS:])
    return {"errors": errors, "search": result.search, "test": model.test, "history": history}


def print_table_1(runs):
    errors = (f"{part}, {which}" for part in ("training", "test") for which in ("best", "mean"))
    print_header("scenario", "generations", "million children", "speed-up", *errors)
    rows_evaluated = {scenario: sum(one["search"].rows_evaluated for one in own) for scenario, own in runs.items()}
    for scenario, own in runs.items():
        best, mean = own[0]["errors"], np.mean([one["errors"] for one in own], axis=0)
        effort = np.mean([(one["search"].generations, one["search"].evaluations) for one in own], axis=0)
        ours = (*effort, rows_evaluated[1] / rows_evaluated[scenario], best[0], mean[0], best[1], mean[1])
        styles = zip((1, 1e6, 1, 1, 1, 1, 1), (0, 2, 2, 3, 3, 3, 3), ours, PAPER[scenario], strict=True)
        print_row(scenario, *(f"{a / unit:.{digits}f} ({b / unit:.{digits}f})" for unit, digits, a, b in styles))


def print_confusion(errors):
    print_header("predicted", *(f"true {label}" for label in PAPER_CONFUSION))
    for predicted, theirs in PAPER_CONFUSION.items():
        ours = (errors.confusion[true][predicted] for true in PAPER_CONFUSION)
        print_row(predicted, *(f"{a} ({b})" for a, b in zip(ours, theirs, strict=True)))
    print(f"\nRight on {errors.accuracy:.2%} (98.08%) of the test rows.")


def plot_pressure(history, path):
    children, stops = history["evaluations"].to_numpy() / 1e6, history["window_stop"].to_numpy()
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    axes.vlines(children[:-1][np.diff(stops) > 0], 1, 200, color="0.75", label="window shift")
    axes.semilogy(children, history["pressure"].to_numpy(), label="selection pressure")
    axes.set(xlabel="million children", title="The best run of scenario 5")
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=90)


def main(plot="pressure.png"):
    outcomes = on_single_cores(run, itertools.product(PAPER, SEEDS))
    runs = {n: sorted(itertools.islice(outcomes, len(SEEDS)), key=lambda one: one["errors"]) for n in PAPER}
    print("The paper's figures stand in brackets.\n")
    print_table_1(runs)
    print("\nThe best model of scenario 4:\n")
    print_confusion(runs[4][0]["test"])
    plot_pressure(runs[5][0]["history"], plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
