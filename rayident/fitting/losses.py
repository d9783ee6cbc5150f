"""What makes one regression better than another. The search only knows least squares, so each loss is also weights."""

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import RowWeights, root_mean_square
from rayident.errors import InputError
from rayident.settings import Settings

Series = NDArray[np.float64]


class Loss:
    """The squared error. Another loss overrides what differs, and takes its place in `LOSSES`."""

    figure = "RMSE"  # of the printed errors, the one that is most like it
    is_reweighted = False  # whether `weights_near` depends on the outputs

    def factors(self, sample: Sample) -> RowWeights:
        """On the weight of each row of the sample's table, whatever the model is. Raises InputError if undefined."""
        return None

    def value(self, outputs: Series, target: Series, weights: RowWeights) -> float:
        """In the units of the target, so that models are compared by their ratios."""
        return float(root_mean_square(outputs - target, weights))

    def weights_near(self, outputs: Series, target: Series, weights: RowWeights) -> RowWeights:
        """Those with which least squares minimises this loss, near these outputs."""
        return weights

    def factors_for_other_targets(self, target: Series, others: Series) -> Series:
        """On the weights of rows whose target is replaced."""
        return np.ones(len(target))


class RelativeLoss(Loss):
    figure = "relative RMSE"

    def factors(self, sample: Sample) -> RowWeights:
        if not sample.target.all():
            place = sample.table.place(sample.rows[sample.target == 0][0])
            raise InputError(f"--loss relative is undefined in {place}, where {sample.table.target!r} is 0.")
        smallest = np.abs(sample.target).min()
        return np.square(smallest / np.fmax(np.abs(sample.whole_target), smallest))

    def factors_for_other_targets(self, target: Series, others: Series) -> Series:
        return np.square((target / np.fmax(np.abs(others), np.abs(target).min())).clip(-1e100, 1e100))


class RobustLoss(Loss):
    """Tukey's biweight. Its value caps the largest residuals."""

    figure = "MAE"
    is_reweighted = True

    _OUTLYING = 7.0  # median residuals, where a row no longer counts: Tukey's 4.7 deviations of normal noise
    _TRUSTED_SHARE = 0.8  # more would resist fewer outliers, and less would overlook a real fault of the model
    _LEAST_TRUST = 1e-12  # keeps every row in the search table

    def value(self, outputs: Series, target: Series, weights: RowWeights) -> float:
        residuals = np.abs(outputs - target)
        return float(root_mean_square(np.minimum(residuals, np.quantile(residuals, self._TRUSTED_SHARE)), weights))

    def weights_near(self, outputs: Series, target: Series, weights: RowWeights) -> RowWeights:
        residuals = np.abs(outputs - target)
        # If more than half of the rows are met exactly, the others still need a scale.
        distances = residuals / (self._OUTLYING * (np.median(residuals) or residuals.mean() or 1))
        biweight = np.square(1 - np.square(np.minimum(distances, 1)))
        # The floor falls with the distance, or a wild enough row would outweigh all others even so.
        trust = np.maximum(biweight, self._LEAST_TRUST * np.maximum(distances, 1) ** -2)
        return trust if weights is None else trust * weights


LOSSES: dict[str, Loss] = {"squared": Loss(), "relative": RelativeLoss(), "robust": RobustLoss()}


def loss_weights(known: Sample, settings: Settings, has_classes: bool) -> RowWeights:
    """For all rows of the table: the user's weights, times the factors of the loss or the balance of the classes."""
    if settings.loss != "squared" and has_classes:
        raise InputError(f"--loss {settings.loss} is for a regression, but {settings.target!r} holds classes.")
    factors = LOSSES[settings.loss].factors(known)
    if settings.balance == "on":
        if not has_classes:
            raise InputError(f"--balance is for classes, but {settings.target!r} is a quantity.")
        masses = np.bincount(known.target, known.weights, known.whole_target.max() + 1)
        factors = 1 / np.where(masses, masses, 1)[known.whole_target]
    if factors is None or known.all_weights is None:
        return known.all_weights if factors is None else factors
    return factors * known.all_weights
