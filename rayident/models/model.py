"""A finished model. It is its text: what is printed is what predicts."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import computed_field, model_validator

from rayident.data.labels import Label, read_classes
from rayident.data.sample import Sample
from rayident.data.table import Table
from rayident.errors import InputError
from rayident.expression import tree
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.models.scores import NO_CLASS, ClassErrors, Errors, Record, RegressionErrors


class Constant(Record):
    value: float
    standard_error: float | None  # None if the data do not determine it


class Model(Record):
    formula: str | dict[str, str]  # a classifier has one for each label
    target: str | None = None
    labels: list[Label] | None = None  # as numbers, booleans or text, like the training data's
    train: Errors | None = None
    validation: Errors | None = None  # from before the coefficients were fitted to these rows too
    test: Errors | None = None
    poles: list[str] = []  # the parts that may be infinite or undefined in or near the ranges of the inputs
    constants: list[Constant] = []  # those that were fitted, on a small table

    @classmethod
    def of(cls, trees: Sequence[tree.Tree], target: str, labels: list[Label] | None) -> Self:
        texts = list(map(to_text, trees))
        formula = texts[0] if labels is None else dict(zip(map(str, labels), texts, strict=True))
        return cls(formula=formula, target=target, labels=labels)

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if (None if isinstance(self.formula, str) else list(self.formula)) != (
            list(map(str, self.labels)) if self.labels else None
        ):
            raise ValueError("a classifier needs one formula for each of its labels")
        return self

    @cached_property
    def trees(self) -> list[tree.Tree]:
        return [parse(text) for text in ([self.formula] if isinstance(self.formula, str) else self.formula.values())]

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def size(self) -> int:
        return max(map(tree.size, self.trees))

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def inputs(self) -> list[str]:
        return list(map(str, tree.variables(*self.trees)))

    @property
    def history(self) -> int:
        """The first rows of a recording, which get no prediction since the lags reach before them."""
        return tree.history_of(tree.variables(*self.trees))

    def predict(self, data: Any) -> NDArray[Any]:
        """One value or label for each row. Where a formula is undefined or lacks its history, that is NaN or None."""
        answers = self._answer(self._values_in(data))
        if self.labels is None:
            return answers
        return np.array([*self.labels, None] if (answers == NO_CLASS).any() else self.labels)[answers]

    def probabilities(self, data: Any) -> NDArray[np.float64]:
        """Of a classifier, as (row, label)."""
        if self.labels is None:
            raise InputError("Only a classifier has probabilities.")
        values = self._values_in(data)
        with np.errstate(invalid="ignore"):
            odds = np.exp(values - values.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def score(self, data: Any, target: str | None = None) -> Errors:
        """The errors against the column `target`, which by default is the one that the model was fitted to."""
        if (target := target or self.target) is None:
            raise InputError("Name the column that the formula predicts with --target.")
        table = Table.read(data, as_text=[target])
        labels, truth = read_classes(table, target, self.labels) if self.labels else (None, table.numbers(target))
        if labels and self.labels and len(labels) > 2 * len(self.labels):
            raise InputError(f"Most labels in the column {target!r} are unknown to the model, such as {labels[-1]!r}.")
        if not len(rows := table.rows_after(self.history)):
            raise InputError(f"There are too few rows: the model's lags alone take {self.history:,}.")
        return self.errors_on(Sample(table, rows, truth), labels)

    def errors_on(self, sample: Sample, labels: list[Label] | None) -> Errors:
        answers = self._answer(self._values(sample))
        return ClassErrors.of(answers, sample.target, labels) if labels else RegressionErrors.of(answers, sample.target)

    def _values_in(self, data: Any) -> NDArray[np.float64]:
        table = Table.read(data)
        rows, values = table.rows_after(self.history), np.full((len(self.trees), table.rows), np.nan)
        values[:, rows] = self._values(Sample(table, rows, np.empty(0)))
        return values

    def _values(self, sample: Sample) -> NDArray[np.float64]:
        from rayident.expression.evaluation import evaluate, load_interpreter  # Numba would slow down `show`

        load_interpreter()
        return evaluate(self.trees, sample, len(sample))

    def _answer(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """Values, or indices of classes."""
        defined = np.isfinite(values).all(axis=0)
        return (
            np.where(defined, values.argmax(axis=0), NO_CLASS) if self.labels else np.where(defined, values[0], np.nan)
        )
