"""How many rows racing saves, and how often it drops a child that would have beaten its parents."""

import numpy as np

from benchmarks.common import print_header, print_row, regression_sets
from rayident.evolution.island import Island, Orders
from rayident.evolution.windows import Window
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.problems.formulas.problem import FormulaProblem, SearchSpace
from rayident.problems.formulas.table import build_search_table
from rayident.problems.matrix import as_matrix
from rayident.runs.plan import Plan
from rayident.settings import Settings

CHILDREN = 100_000


class Audited(FormulaProblem):
    """Scores each batch a second time with no early exit."""

    winners = dropped = raced_rows = all_rows = 0

    def score(self, genomes, window, race=None):
        copies = genomes.copy()
        scored, effort = super().score(genomes, window, race)
        if race:
            lenient = race._replace(thresholds=race.thresholds.copy(), records=race.records.copy())
            lenient.thresholds[:, :-1] = lenient.records[:, :-1] = np.inf
            full, full_effort = super().score(copies, window, lenient)
            wins = full.errors < race.thresholds[:, -1]
            self.winners += wins.sum()
            self.dropped += (wins & np.isinf(scored.errors)).sum()
            self.raced_rows, self.all_rows = self.raced_rows + effort.rows, self.all_rows + full_effort.rows
        return scored, effort


def main():
    print_header("set", "rows searched", "share of the rows read", "share of the winners dropped")
    for name, target, train, _ in regression_sets():
        _, dataset, settings, _ = Plan.of("fit", train, Settings(target=target, seed=1, tuning=False, folds=0))
        rows = dataset.searched
        table = build_search_table(LeastSquares(dataset.candidates.variables, rows, rows.targets))
        problem, window = (
            Audited(as_matrix(table.arrow), SearchSpace([1] * len(table.variables)), settings),
            Window(0, table.rows),
        )
        orders = Orders(window, settings.stop_pressure, np.inf, children=CHILDREN)
        Island(problem, settings).found(0, window).run_epoch(orders)
        shares = problem.raced_rows / problem.all_rows, problem.dropped / problem.winners
        print_row(name, f"{table.rows:,}", *(f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    main()
