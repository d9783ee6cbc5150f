"""A model as users hold it. Its methods load what they need, so that opening a model stays quick."""

from typing import Any, NamedTuple, Self

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from rayident.model import wording
from rayident.model.record import ModelRecord
from rayident.model.scores import Errors


class Model(ModelRecord):
    @classmethod
    def from_record(cls, record: ModelRecord) -> Self:
        model = cls.model_construct(**{name: getattr(record, name) for name in record.model_fields_set})
        vars(model)["trees"] = record.trees
        return model

    def predict(self, data: Any, *, initial: Any = (), **options: Any) -> NDArray[Any]:
        """One value or label for each row; NaN or None where an input or its history is missing, or it is undefined.

        `options` are `horizon` and the settings for reading. `initial` holds the target's values before a free run.
        """
        from rayident.model.using import predict

        return predict(self, data, initial, options).answers()

    def probabilities(self, data: Any, **options: Any) -> NDArray[np.float64]:
        """Of a classifier, as (row, label)."""
        from rayident.model.using import predict

        return predict(self, data, (), options).probabilities()

    def score(self, data: Any, target: str | None = None, **options: Any) -> Errors:
        """The errors against the column `target`, which by default is the one that the model was fitted to."""
        return self.score_by(data, None, target, **options)[""]

    def score_by(self, data: Any, by: str | None, target: str | None = None, **options: Any) -> dict[str, Errors]:
        """The errors for each value of a column, or for each "month". Those of all rows have the empty key."""
        from rayident.model.scoring import score

        scores = score(self, data, by, options | {"target": target or self.target})
        return scores.by_group | {"": scores.all_rows}

    def refit(self, data: Any, target: str | None = None, *, constants: str | None = None, **options: Any) -> "Refit":
        """Its `model` has this structure and `constants` that fit the data: offset, linear or all."""
        from rayident.fitting.refit import refit

        new, old, pairs = refit(self, data, constants, options | {"target": target or self.target})
        return Refit(Model.from_record(new), Model.from_record(old), pairs)

    def describe(self) -> str:
        """As `fit` prints it."""
        return "\n".join(wording.lines(self))

    def export(self, to: str, name: str = "", single: bool = False) -> str | bytes:
        """As python, c, latex, excel or onnx. C takes a prefix for its names, and may be in single precision."""
        from rayident.model.exports import export

        return export(self, to, name, single)

    def sympy(self) -> Any:
        """An expression over a symbol for each of `inputs`, or for a classifier one for each label."""
        from rayident.model.exports.program import lower
        from rayident.model.exports.symbolic import to_expressions

        return to_expressions(lower(self))

    def _repr_html_(self) -> str:
        from rayident.model.exports.program import lower
        from rayident.model.exports.typesetting import typeset

        if self.labels:
            return Markup("<pre class='formula'>{}</pre>").format(self.describe())
        return typeset(lower(self))


class Refit(NamedTuple):
    model: Model  # its `test` errors are on the held-out rows
    before: Model  # with its errors on the same rows
    constants: list[tuple[float, float]]  # old and new, from left to right
