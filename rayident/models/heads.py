"""What turns a genome's terms into answers: a regression, or one of two kinds of classifier."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rayident.data.statistics import class_targets, root_mean_square, spread
from rayident.models.linear import Basis, Matrix, Weights, shorten

_TOLERANCE_OF_RESIDUAL, _TOLERANCE_OF_SPREAD = 0.003, 1e-12
_TOLERANCE_OF_LOGITS = 0.003
_RIDGE = 0.01  # keeps the coefficients finite when the classes can be separated
_MOST_ITERATIONS = 150


class Head(Protocol):
    def search_targets(self, target: NDArray[Any]) -> Matrix:
        """What the search fits by least squares, as (output, row), with variances that add up to 1."""

    def fit(self, basis: Basis, target: NDArray[Any]) -> Weights: ...

    def miss(self, outputs: Matrix, target: NDArray[Any]) -> float:
        """A root mean square error to choose a model by."""


class Regression:
    def search_targets(self, target: NDArray[Any]) -> Matrix:
        return (target - target.mean())[None] / spread(target)

    def fit(self, basis: Basis, target: NDArray[Any]) -> Weights:
        coefficients, residuals = basis.least_squares(target[None])
        tolerance = _TOLERANCE_OF_RESIDUAL * root_mean_square(residuals[0]) + _TOLERANCE_OF_SPREAD * spread(target)
        return basis.weights(np.array([target.mean()]), coefficients, tolerance)

    def miss(self, outputs: Matrix, target: NDArray[Any]) -> float:
        return float(root_mean_square(outputs[0] - target))


class Thresholds(Regression):
    """A regression on the class's rank, cut where most training rows come out right."""

    def __init__(self, classes: int) -> None:
        self.classes = classes

    def fit(self, basis: Basis, target: NDArray[Any]) -> Weights:
        rank = super().fit(basis, target)
        cuts = _best_cuts(rank.apply(basis.terms)[0], target, self.classes)
        # Formula k gains on formula k - 1 by the rank minus their cut, so the largest one names the class.
        steps = np.arange(self.classes)
        return Weights(np.append(0.0, np.cumsum(rank.intercepts[0] - cuts)), steps[:, None] * rank.slopes)

    def miss(self, outputs: Matrix, target: NDArray[Any]) -> float:
        return float(np.sqrt(np.mean(outputs.argmax(axis=0) != target)))


class Softmax:
    """The search fits each class's indicator, and a logistic regression on the same terms finishes the model."""

    def __init__(self, classes: int) -> None:
        from scipy import optimize, special  # slow to load, and of no use to a regression

        self.classes, self._optimize, self._special = classes, optimize, special

    def search_targets(self, target: NDArray[Any]) -> Matrix:
        return class_targets(target, self.classes)

    def fit(self, basis: Basis, target: NDArray[Any]) -> Weights:
        indicators = self._indicators(target)
        design = np.vstack([np.ones(len(target)), basis.values])
        ridge = np.append(0, np.full(len(basis.values), _RIDGE))

        def loss(flat: Matrix) -> tuple[float, Matrix]:
            coefficients = flat.reshape(self.classes, -1)
            logs = self._special.log_softmax(coefficients @ design, axis=0)
            gradient = (np.exp(logs) - indicators) @ design.T + ridge * coefficients
            return (ridge * coefficients**2).sum() / 2 - np.vdot(logs, indicators), gradient.ravel()

        start = np.zeros((self.classes, len(design)))
        start[:, 0] = np.log(indicators.mean(axis=1))
        options = {"maxiter": _MOST_ITERATIONS, "ftol": 1e-6}
        found = self._optimize.minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options).x
        found = found.reshape(start.shape)
        found -= found[start[:, 0].argmax()].copy()  # only differences count, so the commonest class gets the formula 0
        return basis.weights(found[:, 0], found[:, 1:], _TOLERANCE_OF_LOGITS)

    def miss(self, outputs: Matrix, target: NDArray[Any]) -> float:
        return float(root_mean_square((self._special.softmax(outputs, axis=0) - self._indicators(target)).ravel()))

    def _indicators(self, target: NDArray[Any]) -> Matrix:
        return (target == np.arange(self.classes)[:, None]).astype(float)


def _best_cuts(values: Matrix, target: NDArray[Any], classes: int) -> Matrix:
    """The rising cuts between the classes that put most rows right, by dynamic programming."""
    levels, level_of = np.unique(values, return_inverse=True)
    rows_below = [np.append(0, np.bincount(level_of, target == k).cumsum()) for k in range(classes)]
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
