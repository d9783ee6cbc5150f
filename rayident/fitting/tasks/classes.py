"""Classifiers: one formula for each label, of which the largest wins."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights, indicators, mean, root_mean_square
from rayident.expression.tree import Tree
from rayident.fitting.classes.decision import Trial, shifts_for
from rayident.fitting.classes.logistic import fit_logistic, refit_logistic
from rayident.fitting.classes.thresholds import fit_thresholds, refit_thresholds
from rayident.fitting.constants import MOST_ROWS_TO_REFIT
from rayident.fitting.linear import Basis, Coefficients, Matrix
from rayident.fitting.tasks.task import Task
from rayident.model.prediction import values_on
from rayident.model.record import ModelRecord
from rayident.settings import Settings

_SOFTENINGS = np.geomspace(1, 0.1, 25)  # the factors on the logits that calibration chooses from


class ClassTask(Task):
    @property
    def classes(self) -> int:
        return len(self.dataset.labels or ())

    @classmethod
    def completed(
        cls, model: ModelRecord, train: Sample, settings: Settings, trials: Sequence[Trial] = ()
    ) -> ModelRecord:
        """A limit on false alarms holds in the other `trials` too."""
        if settings.false_alarms:
            rows = train.thinned(MOST_ROWS_TO_REFIT)
            trials = [*trials, (values_on(model, rows), rows.target)]
        return model.model_copy(update={"shifts": shifts_for(settings, model.labels or [], trials)})


class SoftmaxTask(ClassTask):
    """The search fits each class's indicator, and a logistic regression on the same terms finishes the model.

    That is the way with validation rows. `VotedTask` has the one with folds.
    """

    @classmethod
    def refit(cls, trees: Sequence[Tree], model: ModelRecord, train: Sample, settings: Settings) -> list[Tree]:
        return refit_logistic(trees, train.thinned(MOST_ROWS_TO_REFIT))

    def search_targets(self, sample: Sample) -> Matrix:
        return indicators(sample.target, self.classes)

    def coefficients(self, basis: Basis, target: NDArray[Any]) -> Coefficients:
        return fit_logistic(basis, target, self.classes)

    def error(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        """The root of the Brier score."""
        residuals = softmax(outputs, axis=0) - indicators(target, self.classes, all_of_them=True)
        return float(root_mean_square(root_mean_square(residuals, weights)))

    def _final_coefficients(self, basis: Basis, unseen: Matrix) -> Coefficients:
        """Terms that were picked on the training rows make it too sure of itself. Softening changes no answer."""
        target, rows = self.known.target, slice(-unseen.shape[1], None)
        sureness = min(_SOFTENINGS, key=lambda factor: self.error(factor * unseen, target[rows], basis.shares[rows]))
        return fit_logistic(basis, target, self.classes, sureness)


class ThresholdsTask(ClassTask):
    """The search fits the class's rank."""

    @classmethod
    def refit(cls, trees: Sequence[Tree], model: ModelRecord, train: Sample, settings: Settings) -> list[Tree]:
        return refit_thresholds(trees, train.thinned(MOST_ROWS_TO_REFIT))

    def search_targets(self, sample: Sample) -> Matrix:
        return sample.targets.astype(float)

    def coefficients(self, basis: Basis, target: NDArray[Any]) -> Coefficients:
        return fit_thresholds(basis, target, self.classes)

    def error(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        """The root of the share of wrong answers."""
        return float(np.sqrt(mean(outputs.argmax(axis=0) != target, weights)))
