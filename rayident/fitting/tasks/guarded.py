"""A regression whose formulas are fitted to, and judged by, the vote of the folds as well as the measured rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rayident.data.table.between import Between, draw_between, rows_between
from rayident.data.table.sample import Rows
from rayident.data.table.statistics import RowWeights, root_mean_square
from rayident.expression.evaluation import evaluate
from rayident.expression.scales import with_fewer_constants
from rayident.expression.tree import Tree, Variable, freed, size
from rayident.fitting.candidates import Candidate
from rayident.fitting.constants import Fitter, free_places
from rayident.fitting.linear import Basis, Matrix
from rayident.fitting.polishing import MOST_CONSTANTS_TO_SNAP, shortened, without_unused_branches
from rayident.fitting.regression import fit_least_squares
from rayident.fitting.tasks.regression import RegressionTask
from rayident.fitting.tasks.task import Task, terms_on, to_trees
from rayident.fitting.vote import Vote
from rayident.model.record import ModelRecord
from rayident.model.scores import RegressionErrors
from rayident.problems.formulas.least_squares import LeastSquares

_ROWS_TO_FIT = 1_000  # between the measured ones; more would leave too few children
_ROWS_TO_JUDGE = 4_000  # others, which the search never sees
_BETWEEN_STREAM = 3
_MOST_FOR_THE_VOTE = 0.5  # of the weight in the last search; the measured rows must still be able to correct it
_LOSS_TO_THE_VOTE = 1.003  # the factor on the error that polishing may cost
_LEAD_OVER_THE_VOTE = 10
_NOISE_IN_A_NODE = 6.0  # over the rows, on the logarithm of the error: twice what it takes to name one of 20 symbols
_POWER_OF_THE_GAP = 3.0  # for a formula that stands on its own: the last search fits more noise than the folds'


class GuardedTask(RegressionTask):
    def __init__(self, plain: Task, vote: Vote, inputs: Sequence[Variable], weights: RowWeights) -> None:
        """`weights` are those of the searched rows under the loss."""
        super().__init__(plain.dataset, plain.settings)
        self.vote, self._weights = vote, weights
        rng = np.random.default_rng([self.settings.seed, _BETWEEN_STREAM])
        searched = self.dataset.searched
        self._error_of_the_vote = self.error(vote.unseen[None], searched.target, searched.weights)
        self.cost_of_size = self.settings.parsimony
        starts, partners, steps = draw_between(searched, inputs, _ROWS_TO_JUDGE + int(_ROWS_TO_FIT * vote.depth), rng)
        judging, fitting = slice(_ROWS_TO_JUDGE), slice(_ROWS_TO_JUDGE, None)
        unseen = rows_between(searched, starts[judging], partners[judging], steps[judging])
        self._unseen = self._answered(unseen, starts[judging], vote.outputs(unseen))
        self._blend: Between | None = None
        if vote.is_needed:
            share = min(vote.weight, _MOST_FOR_THE_VOTE)
            self._blend = self._blended(starts[fitting], partners[fitting], steps[fitting], share)

    def least_squares(self, inputs: Sequence[Variable], pilot: Tree | None, number: int) -> LeastSquares:
        plain, blend = super().least_squares(inputs, pilot, number), self._blend
        return replace(plain, sample=blend, targets=blend.targets, weights=blend.weights) if blend else plain

    def finish(self, found: Iterable[Tree], problem: LeastSquares | None = None) -> Candidate | None:
        found = [*found]
        if not (self._blend and found):
            return self.judged_anew(super().finish(found))
        terms, values = terms_on(found, self._blend)
        if not np.isfinite(values).all():
            return None
        return self._candidate(
            to_trees(fit_least_squares(Basis(values, self._blend.weights), self._blend.target), terms)
        )

    def judged_anew(self, candidate: Candidate | None) -> Candidate | None:
        """By the vote and by the measured rows, as far as each is trusted.

        A formula whose own error is so low that even a wide gap leaves it ahead, such as a law, needs no vote.
        """
        if not candidate:
            return None
        return replace(candidate, error=self._error(candidate, self.vote.weight))

    def cautious_error(self, candidate: Candidate) -> float:
        """Without any trust in the measured rows, as the linear model's is."""
        return self._error(candidate, 1.0)

    def _error(self, candidate: Candidate, weight: float) -> float:
        """`weight` is that of the vote."""
        (tree,), own = candidate.trees, candidate.training_error
        guarded = math.hypot(math.sqrt(weight) * self._error_by_the_vote(tree), math.sqrt(1 - weight) * own)
        on_its_own = own * self.vote.gap(size(tree)) ** _POWER_OF_THE_GAP
        if own < self._error_of_the_vote / _LEAD_OVER_THE_VOTE and self.is_a_law(candidate):
            # The folds have missed it, so their gap is not its gap. So short a formula cannot hold much noise.
            on_its_own = min(on_its_own, own * math.exp(_NOISE_IN_A_NODE * size(tree) / len(self.known)))
        return max(min(on_its_own, guarded), self.vote.unproven_error)

    def polished(self, candidate: Candidate) -> Candidate:
        """Polishing fits the constants to the measured rows alone, which undoes the guard.

        So it stands only for a law, or if it stays as close to the vote. Otherwise the constants are only rounded.
        """
        (tree,) = candidate.trees
        if not self._blend or len(free_places(freed(tree))) <= MOST_CONSTANTS_TO_SNAP:
            polished = super().polished(candidate)
            judged = self._candidate(polished.trees)
            if judged and (not self._blend or self._is_worth_the_guard(candidate, polished.trees[0])):
                return replace(judged, constants=polished.constants)
        return self._rounded(candidate, self._blend) if self._blend else candidate

    def model(self, candidate: Candidate, is_chosen: bool = False, is_a_forecast: bool = False) -> ModelRecord:
        """Its validation errors are those on the training rows, widened to what is expected on new ones."""
        model = super().model(replace(candidate, draft=candidate.trees), is_chosen, is_a_forecast)
        known = self.dataset.train
        widening = max(candidate.error / candidate.training_error, 1) if candidate.training_error else 1
        with np.errstate(all="ignore"):
            residuals = evaluate(model.trees, known, len(known))[0] - known.target
            errors = RegressionErrors.of(known.target + widening * residuals, known.target)
        return model.model_copy(update={"validation": errors})

    def _is_worth_the_guard(self, candidate: Candidate, polished: Tree) -> bool:
        (tree,) = candidate.trees
        if self.is_a_law(candidate) and len(free_places(polished)) < len(free_places(freed(tree))):
            return True
        saved = self.cost_of_size * (self.cost([tree]) - self.cost([polished]))
        return self._error_by_the_vote(polished) < _LOSS_TO_THE_VOTE * math.exp(saved) * self._error_by_the_vote(tree)

    def _rounded(self, candidate: Candidate, blend: Between) -> Candidate:
        fitter = Fitter(blend, blend.weights)
        tree = with_fewer_constants(without_unused_branches(candidate.trees[0], fitter))
        estimate = fitter.fit(freed(tree), most_steps=0)
        rounded = self._candidate([shortened(estimate, fitter).tree]) if estimate else None
        if not (rounded and self.constraints.keeps_directions(rounded.trees[0])):
            return candidate
        measured = Fitter(self.known, self.weights_near(tree, self.known)).fit(rounded.trees[0], most_steps=0)
        return replace(rounded, constants=self.constants_of(measured)) if measured else rounded

    def _error_by_the_vote(self, tree: Tree) -> float:
        unseen = self._unseen
        with np.errstate(all="ignore"):
            outputs = evaluate([tree], unseen, len(unseen))[0].clip(self.constraints.low, self.constraints.high)
            distance = float(root_mean_square(outputs - unseen.target, unseen.weights))
        return math.hypot(self._error_of_the_vote, distance) if math.isfinite(distance) else math.inf

    def _candidate(self, trees: list[Tree]) -> Candidate | None:
        return self.judged_anew(self.judged(trees, trees, evaluate(trees, self.known, len(self.known))))

    def _blended(self, starts: Rows, partners: Rows, steps: Matrix, share: float) -> Between:
        """The measured rows in their order, with the new ones spread among them. These get that share of the weight."""
        searched, measured = self.dataset.searched, np.arange(len(self.dataset.searched))
        order = np.argsort(np.append(measured / len(measured), np.arange(len(starts)) / len(starts)), kind="stable")
        is_new = order >= len(measured)
        starts, partners = np.append(measured, starts)[order], np.append(measured, partners)[order]
        blend = rows_between(searched, starts, partners, np.append(np.zeros(len(measured)), steps)[order])
        blend = self._answered(blend, starts, np.where(is_new, self.vote.outputs(blend), blend.target))
        weights = np.array(blend.weights)
        weights *= np.where(is_new, share / weights[is_new].sum(), (1 - share) / weights[~is_new].sum())
        return blend.answered(blend.target, weights)

    def _answered(self, rows: Between, starts: Rows, target: Matrix) -> Between:
        """`starts` are their places among the searched rows."""
        weights = self.loss.factors_for_other_targets(rows.target, target)
        return rows.answered(target, weights if self._weights is None else weights * self._weights[starts])
