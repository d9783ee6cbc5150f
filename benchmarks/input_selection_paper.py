"""The five examples of the input-selection paper, beside its own figures and beside the default criterion."""

import numpy as np
import pyarrow.csv
from scipy.optimize import least_squares

import rayident
from benchmarks.common import data_path, print_header, print_row

SEEDS = range(1, 6)
AS_IN_THE_PAPER = {"criterion": "paper", "row_order": "given"}
FURNACE = {"lags": "1:10", "target_lags": "1:10"}
GENETIC_ALGORITHM = {
    **{"islands": 1, "population": 25, "generations": 50, "climber_bits": 4, "screening": False},
    **{"success_ratio": 0, "parents": ("roulette", "roulette"), "racing": False},
}
# R, then the network's training and checking error.
PAPER_ON_THE_FURNACE = {
    ("u[t-2]", "u[t-4]", "y[t-1]"): (26.83, 0.032, 0.68),
    ("u[t-3]", "u[t-4]", "y[t-1]"): (28.61, 0.031, 0.73),
    ("u[t-4]", "u[t-5]", "y[t-1]"): (35.60, 0.061, 0.67),
    ("u[t-5]", "u[t-6]", "y[t-1]"): (42.77, 0.070, 1.12),
}
HIDDEN = 20


def read(name):
    return pyarrow.csv.read_csv(data_path(f"papers/{name}.csv"))


def example_1(rng, fakes=0):
    """Our copy of the paper does not show the exponent of x1."""
    x = rng.uniform(0, 3, (3 + fakes, 300))
    y = (x[0] ** 1.5 - 1.5 * np.sin(3 * x[1])) ** 2 + 5 * x[2]
    return {f"x{index + 1}": column for index, column in enumerate(x)} | {"y": y}


def example_3(rng):
    """Nor does it show the small factor of x3."""
    x1, x3 = rng.uniform(0, 3, (2, 300))
    return {"x1": x1, "x2": 3 * np.sin(x1), "x3": x3, "y": np.sin(x1) + np.sin(3 * np.sin(x1)) + 1e-6 * x3}


EXAMPLES = {
    "I": (example_1, {}, "x1, x2, x3: 9.10"),
    "II": (lambda rng: example_1(rng, fakes=1), {}, "x1, x2, x3: 8.93"),
    "III": (example_3, {}, "x2"),
    "iris": (lambda _: read("iris"), {"target": "class", "task": "classification"}, "all four: 3.10"),
    "gas furnace": (lambda _: read("gas_furnace"), FURNACE, "u[t-2], u[t-4], y[t-1]: 26.83"),
}


def select(data, seed, **settings):
    return rayident.select(data, seed=seed, **{"target": "y"} | settings).selection


def commonest(selections):
    answers = [", ".join(selection.inputs) for selection in selections]
    answer = max(answers, key=answers.count)
    error = np.median([each.error for each, own in zip(selections, answers, strict=True) if own == answer])
    return f"{answer}: {error:.3g} ({answers.count(answer)} of {len(answers)})"


def examples():
    print_header("example", "the paper", "criterion paper", "criterion cv")
    for name, (make, options, theirs) in EXAMPLES.items():
        # The first half of the iris table lacks a class, so there the surface is built on every second row.
        ways = (AS_IN_THE_PAPER | {"row_order": "random" if name == "iris" else "given"}, {})
        runs = ([select(make(np.random.default_rng(seed)), seed, **options, **way) for seed in SEEDS] for way in ways)
        print_row(name, theirs, *map(commonest, runs))


def network_errors(x, y, seed):
    """One hidden layer, trained on the first half by Levenberg-Marquardt. The errors on both halves."""
    half, x = len(y) // 2, np.vstack([(x.T - x.mean(axis=1)).T / x.std(axis=1, keepdims=True), np.ones(len(y))])

    def layers(weights, rows):
        return np.tanh(weights[: -HIDDEN - 1].reshape(HIDDEN, -1) @ x[:, rows]), weights[-HIDDEN - 1 : -1]

    def misses(weights, rows=slice(half)):
        hidden, outer = layers(weights, rows)
        return outer @ hidden + weights[-1] + y.mean() - y[rows]

    def slopes(weights):
        hidden, outer = layers(weights, slice(half))
        inner = ((1 - hidden**2) * outer[:, None])[:, None] * x[:, :half]
        return np.vstack([inner.reshape(-1, half), hidden, np.ones(half)]).T

    start = 0.3 * np.random.default_rng(seed).standard_normal(HIDDEN * (len(x) + 1) + 1)
    weights = least_squares(misses, start, slopes, method="lm", max_nfev=1000).x
    return np.mean(misses(weights) ** 2), np.mean(misses(weights, slice(half, None)) ** 2)


def furnace():
    table, options = read("gas_furnace"), FURNACE | AS_IN_THE_PAPER
    optimum = select(table, 1, exhaustive_candidates=20, **options)
    runs = [select(table, seed, **options, **GENETIC_ALGORITHM) for seed in SEEDS]
    print(f"\nOf all subsets the best is {commonest([optimum])}. The paper's GA finds {commonest(runs)}.\n")

    print_header("inputs", "R", "network: training MSE", "checking MSE")
    for inputs, theirs in ({tuple(optimum.inputs): (np.nan,) * 3} | PAPER_ON_THE_FURNACE).items():
        by_size = select(table, 1, require=inputs, evaluations=200, **options).by_size
        score = next(each.error for each in by_size if set(each.inputs) == set(inputs))
        x = np.array([rayident.Model(formula=name).predict(table)[10:] for name in inputs])
        errors = np.median([network_errors(x, table["y"].to_numpy()[10:], seed) for seed in SEEDS], axis=0)
        print_row(", ".join(inputs), *(f"{a:.3g} ({b:.3g})" for a, b in zip((score, *errors), theirs, strict=True)))
    print("\nThe paper's figures stand in brackets.")


if __name__ == "__main__":
    examples()
    furnace()
