"""Generated selection problems with known true inputs.

The defaults were tuned on the families in TUNED, with seeds from 100 on. The others were only ever measured.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter


class Problem(NamedTuple):
    x: np.ndarray  # (candidate, row)
    y: np.ndarray
    true: set[int]

    def columns(self):
        return {f"x{index}": column for index, column in enumerate(self.x)} | {"y": self.y}


def friedman(x):
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


# The number of true inputs, how candidates are drawn, and the signal.
TUNED = {
    "friedman": (5, "unit", friedman),
    "products": (4, "centred", lambda x: x[0] * x[1] + x[2] * x[3]),
    "additive": (7, "normal", lambda x: x[0] + x[1] ** 2 / 2 + np.tanh(2 * x[2]) + abs(x[3]) + x[4:7].sum(axis=0) / 2),
    "thresholds": (4, "unit", lambda x: (x[0] > 0.4) * (x[1] < 0.7) + 0.5 * (x[2] > 0.5) + 0.6 * x[3]),
    "decoys": (4, "decoys", lambda x: x[0] * x[1] + np.sin(x[2]) + 0.5 * x[3]),
    "three-way": (4, "centred", lambda x: x[0] * x[1] * x[2] + 0.2 * x[3]),
    "periodic": (4, "unit", lambda x: np.sin(6 * np.pi * x[0]) + np.cos(4 * np.pi * (x[1] - x[2])) + x[3]),
}
HELD_OUT = {
    "ratios": (5, "lognormal", lambda x: x[0] / (x[1] + 0.5) + x[2] * x[3] / (1 + x[4] ** 2)),
    "switch": (4, "decoys", lambda x: np.where(x[0] > 0, x[1], -x[2]) + 0.4 * x[3] ** 2),
    "peak": (5, "centred", lambda x: np.exp(-2 * (x[:3] ** 2).sum(axis=0)) + 0.3 * np.maximum(x[3], x[4])),
}
OTHERS = {"weak": (6, "unit", lambda x: friedman(x) + 0.5 * x[5])}


def draw(rng, kind, count, shape):
    if kind in ("unit", "centred"):
        return rng.uniform(-(kind == "centred"), 1, shape)
    x = rng.standard_normal(shape)
    if kind == "decoys":  # three for each true input
        for place, correlation in enumerate((0.95, 0.9, 0.7), start=1):
            decoys = x[place * count : (place + 1) * count]
            decoys[:] = correlation * x[:count] + np.sqrt(1 - correlation**2) * decoys
    return np.exp(0.7 * x) if kind == "lognormal" else x


def generate(family, rows, candidates, noise, seed):
    """`noise` is a share of the signal's standard deviation."""
    count, kind, signal = (TUNED | HELD_OUT | OTHERS)[family]
    rng = np.random.default_rng([seed, rows, candidates])
    x = draw(rng, kind, count, (candidates, rows))
    y = signal(x)
    order = rng.permutation(candidates)
    return Problem(
        x[order], y + noise * y.std() * rng.standard_normal(rows), set(np.flatnonzero(order < count).tolist())
    )


def unrelated(rows, candidates, memory, seed):
    """Independent AR(1) series."""
    shocks = np.random.default_rng(seed).standard_normal((candidates + 1, rows + 500))
    series = lfilter([1], [1, -memory], shocks)[:, 500:]
    return Problem(series[1:], series[0], set())


def f1(found, true):
    return 2 * len(found & true) / (len(found) + len(true)) if found or true else 1.0
