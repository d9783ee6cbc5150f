"""Do more islands buy better models? Each island gets the same work on a hard problem without noise."""

import argparse
import contextlib
import itertools
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet

import rayident
from benchmarks.common import load_formula_kernels, on_single_cores, print_header, print_row

ROWS = 2_000  # the fewest on which windows slide


def hard_problem(seed):
    a, b, c, d, e = x = np.random.default_rng(seed).uniform(0.5, 3, (5, 2 * ROWS))
    y = np.sin(a * b) / (1 + c * d) + np.exp(-e * a / b) * np.cos(c - d) + np.sqrt(a * a + e * e) / (b + d)
    return dict(zip("abcdey", [*x, y], strict=True))


def run(islands, children, settings, seed):
    """The test error, and two kinds of diversity at the end."""
    options = {"islands": islands, "evaluations": islands * children, "population": 100, "seed": seed, "workers": 1}
    with tempfile.TemporaryDirectory() as folder:
        result = rayident.fit(hard_problem(seed), "y", test=0.5, out=folder, **options | settings)
        history = pyarrow.parquet.read_table(Path(folder, "history.parquet"))
    last = history.filter(pc.field("epoch") == history["epoch"][-1])
    distinct_leaders = len(np.unique(np.log(last["best_error"]).round(3))) / islands
    return 1 - result.model.test.r2, np.mean(last["diversity"]), distinct_leaders


class Shifted(Exception):
    pass


def children_before_a_shift(islands, settings, seed):
    """Of each island, when pressure alone moves the window."""
    seen = []

    def watch(progress):
        if seen and progress.window != seen[0].window:
            raise Shifted
        seen.append(progress)

    with contextlib.suppress(Shifted):
        rayident.fit(
            hard_problem(seed),
            "y",
            test=0.5,
            islands=islands,
            population=100,
            seed=seed,
            workers=1,
            watch=watch,
            **settings,
        )
    return seen[-1].evaluations / islands


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--islands", type=int, nargs="+", default=[8, 64, 512])
    parser.add_argument("--children", type=int, default=40_000, help="of each island")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--settings", nargs="+", default=["", "migrants = 0"], help="each as in a settings file")
    options = parser.parse_args()
    ways = list(itertools.product(options.islands, options.settings))
    cases = [
        (islands, options.children, tomllib.loads(text.replace(";", "\n")), seed)
        for islands, text in ways
        for seed in range(1, options.seeds + 1)
    ]
    outcomes = on_single_cores(run, cases, load_formula_kernels)
    print_header("islands", "settings", "test 1 - R2", "diversity", "distinct leaders")
    for islands, text in ways:
        error, *shares = np.median(list(itertools.islice(outcomes, options.seeds)), axis=0)
        print_row(islands, text or "default", f"{error:.2g}", *(f"{share:.2f}" for share in shares))

    print()
    print_header("islands", "children of each before the first shift: when any island passes", "by default")
    for islands in options.islands:
        cases = itertools.product([islands], ({"shift_quorum": 1}, {}), range(1, options.seeds + 1))
        children = np.median(np.reshape(list(on_single_cores(children_before_a_shift, cases)), (2, -1)), axis=1)
        print_row(islands, *(f"{count:,.0f}" for count in children))


if __name__ == "__main__":
    main()
