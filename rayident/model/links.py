"""How the values of a model's equations become its answers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.labels import Label
from rayident.errors import InputError
from rayident.model.scores import NO_CLASS, ClassErrors, Errors, RegressionErrors, roc_auc

Values = NDArray[np.float64]  # (equation, row); NaN on a row without an answer

_MOST_CELLS_TO_RANK = 10_000_000  # for the ROC curves; more rows are thinned, which moves no printed digit by much


class Link:
    """The value of the one equation is the answer."""

    def indices(self, values: Values) -> NDArray[Any]:
        """The answers as numbers, which is how a `Sample` holds its target."""
        return values[0]

    def answers(self, values: Values) -> NDArray[Any]:
        return values[0]

    def probabilities(self, values: Values) -> Values:
        """As (row, label)."""
        raise InputError("Only a classifier has probabilities.")

    def errors(self, pieces: Iterable[Values], truth: NDArray[Any]) -> Errors:
        """From the values on consecutive pieces of the rows."""
        return RegressionErrors.of(np.concatenate([*map(self.indices, pieces)]), truth)


class SoftmaxLink(Link):
    """The answer is the label whose equation is largest, once each has got its shift."""

    def __init__(self, labels: Sequence[Label], shifts: Sequence[float] | None) -> None:
        """Those of the equations come first. Data may add others."""
        self._labels, self._shifts = labels, shifts

    def indices(self, values: Values) -> NDArray[Any]:
        scores = values + np.array(self._shifts)[:, None] if self._shifts else values
        return np.where(np.isfinite(values).all(axis=0), scores.argmax(axis=0), NO_CLASS)

    def answers(self, values: Values) -> NDArray[Any]:
        indices = self.indices(values)
        return np.array([*self._labels, None] if (indices == NO_CLASS).any() else self._labels)[indices]

    def probabilities(self, values: Values) -> Values:
        return np.exp(log_probabilities(values)).T

    def errors(self, pieces: Iterable[Values], truth: NDArray[Any]) -> Errors:
        step = 1 + len(truth) * len(self._labels) // _MOST_CELLS_TO_RANK
        indices, losses, ranked, first = [], [], [], 0
        for values in pieces:
            places = np.arange(values.shape[1])
            logs = np.full((len(self._labels), len(places)), -np.inf)
            logs[: len(values)] = log_probabilities(values)
            indices.append(self.indices(values))
            losses.append(-logs[truth[first + places], places])
            ranked.append(logs[:, -first % step :: step])
            first += len(places)
        figures = {"log_loss": np.concatenate(losses).mean(), "roc_auc": roc_auc(np.hstack(ranked), truth[::step])}
        defined = {name: float(figure) for name, figure in figures.items() if np.isfinite(figure)}
        return ClassErrors.of(np.concatenate(indices), truth, self._labels).model_copy(update=defined)


def log_probabilities(values: NDArray[Any]) -> NDArray[Any]:
    """The logarithm of the softmax, as (label, row)."""
    with np.errstate(invalid="ignore"):
        logs = values - values.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
    return logs


def link_for(labels: Sequence[Label] | None, shifts: Sequence[float] | None = None) -> Link:
    return SoftmaxLink(labels, shifts) if labels else Link()
