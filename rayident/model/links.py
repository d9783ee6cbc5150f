"""How the values of a model's equations become its answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.labels import Label
from rayident.errors import InputError
from rayident.model.scores import NO_CLASS, ClassErrors, Errors, RegressionErrors

Values = NDArray[np.float64]  # (equation, row); NaN on a row without an answer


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

    def errors(self, indices: NDArray[Any], truth: NDArray[Any]) -> Errors:
        return RegressionErrors.of(indices, truth)


class SoftmaxLink(Link):
    """The answer is the label whose equation is largest."""

    def __init__(self, labels: Sequence[Label]) -> None:
        """Those of the equations come first. Data may add others."""
        self._labels = labels

    def indices(self, values: Values) -> NDArray[Any]:
        return np.where(np.isfinite(values).all(axis=0), values.argmax(axis=0), NO_CLASS)

    def answers(self, values: Values) -> NDArray[Any]:
        indices = self.indices(values)
        return np.array([*self._labels, None] if (indices == NO_CLASS).any() else self._labels)[indices]

    def probabilities(self, values: Values) -> Values:
        odds = np.exp(values - values.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def errors(self, indices: NDArray[Any], truth: NDArray[Any]) -> Errors:
        return ClassErrors.of(indices, truth, self._labels)


def link_for(labels: Sequence[Label] | None) -> Link:
    return SoftmaxLink(labels) if labels else Link()
