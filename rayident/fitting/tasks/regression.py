"""A quantity from the measured values of its row and of earlier ones."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.data.preparation.dataset import Dataset
from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights, roots_of, spread
from rayident.errors import InputError
from rayident.expression.evaluation import evaluate
from rayident.expression.printing import to_text
from rayident.expression.simplifying import within
from rayident.expression.tree import Free, Tree, Variable, size, walk
from rayident.fitting.candidates import Candidate
from rayident.fitting.constants import MOST_ROWS_TO_REFIT, Estimate, Fitter, Response, respond
from rayident.fitting.constraints import Constraints
from rayident.fitting.linear import Basis, Coefficients, Matrix
from rayident.fitting.losses import LOSSES
from rayident.fitting.polishing import polish
from rayident.fitting.regression import REWEIGHTINGS, fit_by_loss, fit_constants
from rayident.fitting.tasks.task import MOST_LINEAR_INPUTS, Rounds, Task, terms_on, to_trees
from rayident.model.record import Constant, ModelRecord
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.settings import Settings
from rayident.settings.formulas import BreedingSettings

LOSS_BY_POLISHING = 1.02  # the factor on the error that it must stay below
CLOSE_FIT = 0.025  # of the variance; a looser one would take noisy tables for laws
LARGEST_LAW = 36  # a larger formula that fits closely is taken for a mere approximation
_ROUNDING_IN_A_FILE, _ROUNDING_IN_DOUBLE_PRECISION = 1e-11, 1e-15  # of the variance
_STEP_OF_SMOOTH_RESIDUALS = 0.8  # of their spread; that of noise is 1.41
_SIZE_OF_A_FLOOR = 2
_SIZE_WITH_ROOM_FOR_A_FLOOR = 50  # under a lower limit, the formula itself needs every node
_ROWS_TO_POLISH_ON = 20_000  # more would take long, and settle no further digit
_REWEIGHTINGS_OF_A_START = 4  # the search improves on it anyway
_STEPS_OF_A_REFIT = 200

log = logging.getLogger(__name__)


class RegressionTask(Task):
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        super().__init__(dataset, settings)
        self.loss = LOSSES[settings.loss]
        self.rounds = Rounds.REWEIGHTED if self.loss.is_reweighted else Rounds.ONE
        has_directions = settings.increasing or settings.decreasing
        self.may_have_a_law = not (self.loss.is_reweighted or has_directions or dataset.feedback)

    def search_targets(self, sample: Sample) -> Matrix:
        return sample.targets.astype(float)

    def coefficients(self, basis: Basis, target: NDArray[Any]) -> Coefficients:
        return fit_by_loss(basis, target, self.loss)

    def error(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        return self.loss.value(outputs[0], target, weights)

    @classmethod
    def refit(cls, trees: Sequence[Tree], model: ModelRecord, train: Sample, settings: Settings) -> list[Tree]:
        (sample, response), constraints = cls._refit_on(model, train), Constraints(train, settings)

        def fitted(start: Tree) -> Tree:
            found = fit_constants(start, LOSSES[settings.loss], sample, _STEPS_OF_A_REFIT, REWEIGHTINGS, response)
            if found is None:
                raise InputError(
                    "The formula is undefined, or runs away, on some of these rows. Leave them out with --where."
                )
            return found

        tree = constraints.fitted_within_directions(trees[0], fitted)
        clipped = constraints.clipped(tree)
        if isinstance(clipped, float):
            return [Free(clipped)]
        return [tree if clipped == tree else constraints.fitted_within_directions(clipped, fitted)]

    def least_squares(self, inputs: Sequence[Variable], pilot: Tree | None, number: int) -> LeastSquares:
        plain = super().least_squares(inputs, pilot, number)
        return replace(plain, weights=self.weights_near(pilot, plain.sample))

    def first_pilot(self, linear: Candidate | None) -> Tree | None:
        return linear.trees[0] if linear and self.rounds is Rounds.REWEIGHTED else None

    def linear_pilot(self, inputs: Sequence[Variable]) -> Tree | None:
        """For the weights of the linear model on all candidates."""
        return self.first_pilot(self.finish(inputs[:MOST_LINEAR_INPUTS])) if self.loss.is_reweighted else None

    def finish_typed(self, tree: Tree, most_steps: int, problem: LeastSquares | None = None) -> Candidate | None:
        draft = fit_constants(tree, self.loss, self.dataset.searched, most_steps, _REWEIGHTINGS_OF_A_START)
        if draft is None:
            return None
        final = fit_constants(draft, self.loss, self.known, most_steps, _REWEIGHTINGS_OF_A_START)
        if final is None:
            return None
        return self.judged([draft], [final], evaluate([draft], self.known, len(self.known)))

    def polished(self, candidate: Candidate) -> Candidate:
        """As it was, if polishing fails or breaks a rule."""
        (tree,), sample = candidate.trees, self._rows_to_polish_on()
        try:
            estimate = polish(tree, self._fitter(sample, self.weights_near(tree, sample)))
        except (ArithmeticError, ValueError) as error:
            log.debug("The formula stays unpolished: %s", error)
            return candidate
        if not estimate or not self._may_replace(tree, estimate.tree, len(sample)):
            return candidate
        return replace(candidate, trees=[estimate.tree], constants=self.constants_of(estimate))

    def constants_of(self, estimate: Estimate) -> tuple[Constant, ...]:
        """Only on a small table."""
        pairs = zip(estimate.values.tolist(), estimate.standard_errors.tolist(), strict=True) if self.is_small else ()
        return tuple(Constant(value=value, standard_error=own if math.isfinite(own) else None) for value, own in pairs)

    def breeding_settings(self) -> BreedingSettings:
        settings = super().breeding_settings()
        has_room = self._is_never_negative and settings.max_size >= _SIZE_WITH_ROOM_FOR_A_FLOOR
        return settings.changed(max_size=settings.max_size - _SIZE_OF_A_FLOOR) if has_room else settings

    def model(self, candidate: Candidate, is_chosen: bool = False, is_a_forecast: bool = False) -> ModelRecord:
        return super().model(self._with_a_floor(candidate), is_chosen, is_a_forecast)

    def is_a_law(self, candidate: Candidate) -> bool:
        is_close = candidate.training_error < math.sqrt(CLOSE_FIT) * spread(self.known.target, self.known.weights)
        return bool(is_close) and size(candidate.trees[0]) <= LARGEST_LAW and not self.dataset.feedback

    def leaves_no_noise(self, candidate: Candidate) -> bool:
        sample = self.known.at(np.sort(self.known.rows))
        residuals = (self._outputs(candidate.trees[0], sample) - sample.target) * roots_of(sample.weights, len(sample))
        return bool(spread(np.diff(residuals)) < _STEP_OF_SMOOTH_RESIDUALS * spread(residuals))

    def is_exact(self, model: ModelRecord) -> bool:
        """A short formula may leave the rounding of a file's digits. One with many constants proves nothing."""
        unexplained = 1 - (getattr(model.train, "r2", None) or 0)
        constants = sum(isinstance(node, float) for node in walk(model.trees[0]))
        bar = _ROUNDING_IN_A_FILE if model.size <= LARGEST_LAW else _ROUNDING_IN_DOUBLE_PRECISION
        return unexplained < bar and 2 * constants < len(self.known)

    def sketch(self, found: Iterable[Tree], sample: Sample) -> str | None:
        terms, values = terms_on(found, sample)
        if not np.isfinite(values).all():
            return None
        return to_text(to_trees(self.coefficients(Basis(values, sample.weights), sample.target), terms)[0])

    @cached_property
    def _is_never_negative(self) -> bool:
        return self.settings.nonnegative and not self.dataset.feedback and bool(self.dataset.seen.target.min() >= 0)

    def _with_a_floor(self, candidate: Candidate) -> Candidate:
        """At zero, if it can be negative and the target never is. A law may be, where there are no such rows."""
        (draft,), (tree,) = candidate.draft, candidate.trees
        fills_the_limit = 0 <= self.settings.max_size - self.cost([tree]) < _SIZE_OF_A_FLOOR
        if not self._is_never_negative or (fills_the_limit and self.settings.max_size < _SIZE_WITH_ROOM_FOR_A_FLOOR):
            return candidate
        if not self.constraints.can_be_negative(tree, only_on_the_rows=self.is_a_law(candidate)):
            return candidate
        trees = [within(tree, 0.0, math.inf)]
        return replace(candidate, trees=trees, draft=trees if draft is tree else [within(draft, 0.0, math.inf)])

    def _may_replace(self, tree: Tree, polished: Tree, rows: int) -> bool:
        """`rows` are those that it was polished on."""
        constraints = self.constraints
        if len(constraints.poles(polished)) > len(constraints.poles(tree)):
            return False
        if self.cost([polished]) > self.settings.max_size or not constraints.keeps_directions(polished):
            return False
        if rows == len(self.known):
            return True
        whole = self._fitter(self.known, self.weights_near(tree, self.known))  # other rows may need what it dropped
        return whole.error(polished) < LOSS_BY_POLISHING * whole.error(tree)

    @classmethod
    def _refit_on(cls, model: ModelRecord, train: Sample) -> tuple[Sample, Callable[[Tree, Sample], Response]]:
        return train.at(train.table.complete(model.feedback, train.rows)).thinned(MOST_ROWS_TO_REFIT), respond

    def weights_near(self, tree: Tree | None, sample: Sample) -> RowWeights:
        if tree is None or not self.loss.is_reweighted:
            return sample.weights
        return self.loss.weights_near(self._outputs(tree, sample), sample.target, sample.weights)

    def _outputs(self, tree: Tree, sample: Sample) -> Matrix:
        return evaluate([tree], sample, len(sample))[0]

    def _rows_to_polish_on(self) -> Sample:
        return self.known.thinned(_ROWS_TO_POLISH_ON)

    def _fitter(self, sample: Sample, weights: RowWeights) -> Fitter:
        return Fitter(sample, weights)
