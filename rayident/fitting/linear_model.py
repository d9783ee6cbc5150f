"""The regularised linear model on all candidates, as a contender in the choice."""

from collections.abc import Sequence
from dataclasses import replace

from rayident.data.preparation.folds import cut_folds
from rayident.data.table.statistics import spread
from rayident.expression.evaluation import evaluate
from rayident.expression.tree import Tree, Variable
from rayident.fitting.candidates import Candidate
from rayident.fitting.cross_validation import Comparison, compare
from rayident.fitting.linear import Matrix
from rayident.fitting.ridge import Ridge, cross_validate, fit_ridge
from rayident.fitting.tasks.regression import RegressionTask
from rayident.problems.inputs.table import rows_to_select_on

_FAR_BETTER = 0.5  # than the linear model; then its other inputs only make up for a curve
_FOLDS_WITHOUT_A_VOTE = 8


class LinearModel:
    def __init__(self, task: RegressionTask, candidates: Sequence[Variable], pilot: Tree | None) -> None:
        """A loss whose weights depend on the model takes them from the `pilot`."""
        dataset, settings = task.dataset, task.settings
        self._task, self._pilot = task, pilot
        sample, count = dataset.searched, settings.folds or 0
        if not dataset.has_folds:  # more rows would hold up a short run
            sample, count = sample.thinned(rows_to_select_on(len(sample), len(candidates))), _FOLDS_WITHOUT_A_VOTE
        self._folds = cut_folds(sample, dataset.originals, count, settings.seed)
        self._ridge = self._cross_validate(candidates)
        final = fit_ridge(self._ridge, task.known, task.weights_near(pilot, task.known))
        self.candidate = self._candidate(final)

    def against(self, unseen: Matrix) -> Comparison:
        """How far ahead other outputs for the folds' rows are."""
        sample = self._folds.sample
        weights = self._task.weights_near(self._pilot, sample)
        return compare(unseen - sample.target, self._ridge.unseen - sample.target, weights)

    def widened(self, inputs: Sequence[Variable], unexplained: float) -> list[Variable]:
        """A selection finds a smallest set. Where many weak inputs clearly help beyond it, all are added.

        Adding only the strongest would let the folds' formulas profit from a look at the rows that they leave out.
        `unexplained` is the share of the variance that the selection leaves, curves included.
        """
        sample = self._folds.sample
        if unexplained < _FAR_BETTER * (self._ridge.error / spread(sample.target, sample.weights)) ** 2:
            return [*inputs]
        lead = self.against(self._cross_validate(inputs).unseen if inputs else self._folds.unseen_constants())
        if lead.gain > -lead.doubt:
            return [*inputs]
        return [*dict.fromkeys([*inputs, *self._ridge.inputs])]

    def _cross_validate(self, inputs: Sequence[Variable]) -> Ridge:
        return cross_validate(self._folds, inputs, self._task.weights_near(self._pilot, self._folds.sample))

    def _candidate(self, final: Tree) -> Candidate | None:
        task, searched = self._task, self._task.dataset.searched
        trees = draft = [final]
        if len(task.dataset.judged):
            draft = [fit_ridge(self._ridge, searched, task.weights_near(self._pilot, searched))]
        candidate = task.judged(draft, trees, evaluate(draft, task.known, len(task.known)))
        if not candidate or len(task.dataset.judged):
            return candidate
        sample = self._folds.sample
        return replace(candidate, error=task.error(self._ridge.unseen[None], sample.target, sample.weights))
