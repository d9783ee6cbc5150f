"""How a free run answers to small changes of its formula."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rayident.data.table.sample import Sample
from rayident.expression.feedback import propagate_each
from rayident.expression.postfix import VARIABLE, Nodes, flatten
from rayident.expression.tree import Tree, Variable, variables
from rayident.fitting.constants import Response, partials
from rayident.fitting.linear import Matrix
from rayident.model.free_run import FreeRun, Start

_STEEPEST = 1e30


@dataclass(frozen=True)
class Dynamics:
    """How formulas for one target are run when they are fitted."""

    target: str
    guess: float
    segment: int  # rows after which a run begins anew from the measured values; 0 for never
    lead: int | None = None  # rows by which a run begins before those that count; None for the table's start

    def run_over(self, sample: Sample, names: Sequence[Variable]) -> FreeRun:
        first = 0 if self.lead is None else max(int(sample.rows.min()) - self.lead, 0)
        start = Start(sample.whole_target, self.guess)
        return FreeRun(sample.table, names, self.target, start, range(first, int(sample.rows.max()) + 1), self.segment)

    def respond(self, tree: Tree, sample: Sample) -> Response:
        run = self.run_over(sample, variables(tree))
        nodes, rows = flatten(tree, run.names, np.float64), sample.rows - run.span.start

        def slopes(places: Sequence[int]) -> Matrix:
            run.outputs(nodes)
            direct = partials(nodes, places, [*run.columns], len(run.span))
            propagate_each(direct, gains_of(run, nodes), run.lags)
            return np.nan_to_num(direct[:, rows]).clip(-_STEEPEST, _STEEPEST)

        return Response(nodes, lambda: run.outputs(nodes)[rows], slopes)


def gains_of(run: FreeRun, nodes: Nodes) -> Matrix:
    """The slopes by each lag of the target at the run's `columns`, and 0 where the lag is not a simulated value."""
    driving, ages = len(run.names) - len(run.lags), run.ages()
    leaves = np.flatnonzero((nodes["code"] == VARIABLE) & (nodes["value"] >= driving))
    gains = np.zeros((len(run.lags), len(run.span)))
    for leaf, slopes in zip(leaves, partials(nodes, leaves.tolist(), [*run.columns], len(run.span)), strict=True):
        gains[int(nodes["value"][leaf]) - driving] += slopes
    return gains * (run.is_run & (ages >= run.lags[:, None]))
