"""What turns a genome's terms into answers: a regression, or a classifier."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rayident.data.statistics import RowWeights, indicators, mean, root_mean_square, spread
from rayident.data.suspects import wild_rows
from rayident.models.linear import Basis, Coefficients, Matrix, shorten
from rayident.models.losses import LOSSES

_TOLERANCE_OF_RESIDUAL, _TOLERANCE_OF_SPREAD = 0.003, 1e-12
_TOLERANCE_OF_LOGITS = 0.003
_RIDGE = 0.01  # keeps the coefficients finite when the classes can be separated
_MOST_ITERATIONS = 150
_REWEIGHTINGS = 12
_SOFTENINGS = np.geomspace(1, 0.1, 25)


class Head(Protocol):
    def search_targets(self, target: NDArray[Any]) -> Matrix:
        """What the search fits by least squares, as (output, row)."""

    def fit(self, basis: Basis, target: NDArray[Any]) -> Coefficients: ...

    def miss(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        """A root mean square error to choose a model by."""

    def reweigh(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> RowWeights:
        """The weights with which least squares minimises this head's loss, near these outputs."""
        return weights

    def fit_again(self, basis: Basis, target: NDArray[Any], unseen: Matrix) -> Coefficients:
        """`unseen` are an earlier fit's outputs on the last rows, which it was not fitted to."""
        return self.fit(basis, target)


class Regression(Head):
    def search_targets(self, target: NDArray[Any]) -> Matrix:
        return target[None].astype(float)

    def fit(self, basis: Basis, target: NDArray[Any]) -> Coefficients:
        factors, residuals = basis.least_squares(target[None])
        tolerance = _TOLERANCE_OF_RESIDUAL * root_mean_square(residuals[0], basis.weights)
        tolerance += _TOLERANCE_OF_SPREAD * spread(target, basis.weights)
        return basis.coefficients(mean(target[None], basis.weights), factors, tolerance)

    def miss(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        return float(root_mean_square(outputs[0] - target, weights))


class RobustRegression(Regression):
    """By reweighted least squares, starting from the median."""

    _loss = LOSSES["robust"]

    def fit(self, basis: Basis, target: NDArray[Any]) -> Coefficients:
        # A wild value of a term would pull the first fit through its row, which then has no residual to show for it.
        weights = self.reweigh(np.full((1, len(target)), np.median(target)), target, basis.weights)
        assert weights is not None
        for values in basis.terms:
            weights[wild_rows(values)] = 0
        for _ in range(_REWEIGHTINGS):
            coefficients = super().fit(Basis(basis.terms, weights), target)
            weights = self.reweigh(coefficients.apply(basis.terms), target, basis.weights)
        return coefficients

    def miss(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        return self._loss.value(outputs[0], target, weights)

    def reweigh(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> RowWeights:
        return self._loss.weights_near(outputs[0], target, weights)


class Thresholds(Regression):
    """A regression on the class's rank, cut where most training rows come out right."""

    def __init__(self, classes: int) -> None:
        self.classes = classes

    def fit(self, basis: Basis, target: NDArray[Any]) -> Coefficients:
        rank = super().fit(basis, target)
        cuts = _best_cuts(rank.apply(basis.terms)[0], target, self.classes, basis.shares)
        # Formula k gains on formula k - 1 by the rank minus their cut, so the largest one names the class.
        steps = np.arange(self.classes)
        return Coefficients(np.append(0.0, np.cumsum(rank.intercepts[0] - cuts)), steps[:, None] * rank.slopes)

    def miss(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        return float(np.sqrt(mean(outputs.argmax(axis=0) != target, weights)))


class Softmax(Head):
    """The search fits each class's indicator, and a logistic regression on the same terms finishes the model."""

    def __init__(self, classes: int) -> None:
        from scipy import optimize, special  # slow to load

        self.classes, self._optimize, self._special = classes, optimize, special

    def search_targets(self, target: NDArray[Any]) -> Matrix:
        return indicators(target, self.classes)

    def fit(self, basis: Basis, target: NDArray[Any], sureness: float = 1.0) -> Coefficients:
        weights = basis.shares * len(target)
        counts = indicators(target, self.classes, all_of_them=True) * weights
        design = np.vstack([np.ones(len(target)), basis.values])
        ridge = np.append(0, np.full(len(basis.values), _RIDGE))

        def loss(flat: Matrix) -> tuple[float, Matrix]:
            factors = flat.reshape(self.classes, -1)
            logs = self._special.log_softmax(factors @ design, axis=0)
            gradient = (np.exp(logs) * weights - counts) @ design.T + ridge * factors
            return (ridge * factors**2).sum() / 2 - np.vdot(logs, counts), gradient.ravel()

        start = np.zeros((self.classes, len(design)))
        start[:, 0] = np.log(counts.mean(axis=1))
        options = {"maxiter": _MOST_ITERATIONS, "ftol": 1e-6}
        found = self._optimize.minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options).x
        found = sureness * found.reshape(start.shape)
        found -= found[start[:, 0].argmax()].copy()  # only differences count, so the commonest class gets the formula 0
        return basis.coefficients(found[:, 0], found[:, 1:], _TOLERANCE_OF_LOGITS)

    def miss(self, outputs: Matrix, target: NDArray[Any], weights: RowWeights) -> float:
        misses = self._special.softmax(outputs, axis=0) - indicators(target, self.classes, all_of_them=True)
        return float(root_mean_square(root_mean_square(misses, weights)))

    def fit_again(self, basis: Basis, target: NDArray[Any], unseen: Matrix) -> Coefficients:
        """Terms that were picked on the training rows make it too sure of itself. This changes no answer."""
        rows = slice(-unseen.shape[1], None)
        sureness = min(_SOFTENINGS, key=lambda factor: self.miss(factor * unseen, target[rows], basis.shares[rows]))
        return self.fit(basis, target, sureness)


def _best_cuts(values: Matrix, target: NDArray[Any], classes: int, shares: Matrix) -> Matrix:
    """The rising cuts between the classes that put most rows right, by dynamic programming."""
    levels, level_of = np.unique(values, return_inverse=True)
    rows_below = [
        np.append(0, np.bincount(level_of, (target == k) * shares / shares.max()).cumsum()) for k in range(classes)
    ]
    right, gains = rows_below[0], []
    for own in rows_below[1:]:
        gains.append(right - own)
        right = np.maximum.accumulate(gains[-1]) + own
    edges = np.concatenate([[levels[0] - 1], levels, [levels[-1] + 1]])
    cuts, place = [], len(levels)
    for gain in reversed(gains):
        place = int(gain[: place + 1].argmax())
        cuts.append(shorten((edges[place] + edges[place + 1]) / 2, (edges[place + 1] - edges[place]) / 4))
    return np.array(cuts[::-1])
