"""How far predictions are from the truth."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from rayident.data.table.labels import Label
from rayident.data.table.statistics import root_mean_square, spread

NO_CLASS = -1


class Record(BaseModel):
    """A part of a JSON file."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class RegressionErrors(Record):
    """A formula that is undefined on some rows has no errors, so that the other rows cannot flatter it."""

    rmse: float | None
    r2: float | None
    mae: float | None
    bias: float | None  # predicted minus measured
    max_error: float | None
    relative_rmse: float | None = None  # of the errors as shares of the measured values
    undefined_rows: int = 0
    prediction: str | None = None  # of a model with lags of its target: a free run, or so many steps ahead
    one_step: "RegressionErrors | None" = None

    @classmethod
    def of(cls, predicted: NDArray[np.float64], measured: NDArray[np.float64]) -> Self:
        if undefined := np.count_nonzero(~np.isfinite(predicted)):
            return cls(rmse=None, r2=None, mae=None, bias=None, max_error=None, undefined_rows=int(undefined))
        with np.errstate(all="ignore"):
            residuals = predicted - measured
            rmse, lengths = root_mean_square(residuals), np.abs(residuals)
            figures = {
                "rmse": rmse,
                "r2": 1 - (rmse / spread(measured)) ** 2 if measured.min() < measured.max() else np.nan,
                "mae": lengths.mean(),
                "bias": residuals.mean(),
                "max_error": lengths.max(),
                "relative_rmse": root_mean_square(residuals / measured),
            }
        return cls.model_validate({name: float(x) if np.isfinite(x) else None for name, x in figures.items()})


class ClassErrors(Record):
    """A row on which a formula is undefined counts as wrong."""

    accuracy: float
    balanced_accuracy: float
    confusion: dict[str, dict[str, int]]  # true label, then predicted label
    recall: dict[str, float | None]
    precision: dict[str, float | None]
    log_loss: float | None = None  # None beside an undefined row, or a label that the model lacks
    roc_auc: float | None = None  # the mean over the classes, each against the rest
    undefined_rows: int = 0

    @classmethod
    def of(cls, predicted: NDArray[Any], true: NDArray[Any], labels: Sequence[Label]) -> Self:
        names, defined = list(map(str, labels)), predicted != NO_CLASS
        counts = np.bincount((true * len(names) + predicted)[defined], minlength=len(names) ** 2).reshape(
            len(names), -1
        )

        def shares_right(totals: NDArray[Any]) -> dict[str, float | None]:
            right = counts.diagonal()
            return {name: right[k] / totals[k] if totals[k] else None for k, name in enumerate(names)}

        recall = shares_right(np.bincount(true, minlength=len(names)))
        return cls(
            accuracy=counts.trace() / len(true),
            balanced_accuracy=float(np.mean([share for share in recall.values() if share is not None])),
            confusion={name: dict(zip(names, counts[k].tolist(), strict=True)) for k, name in enumerate(names)},
            recall=recall,
            precision=shares_right(counts.sum(axis=0)),
            undefined_rows=int(np.count_nonzero(~defined)),
        )


Errors = RegressionErrors | ClassErrors


def roc_auc(scores: NDArray[np.float64], true: NDArray[Any]) -> float:
    """`scores` is (label, row). Ties count half. NaN without two classes, or beside an undefined score."""
    present, areas = np.flatnonzero(np.bincount(true)), []
    if len(present) < 2 or np.isnan(scores).any():
        return np.nan
    for label in present:
        own, others = np.sort(scores[label, true == label]), np.sort(scores[label, true != label])
        below, not_above = others.searchsorted(own, "left"), others.searchsorted(own, "right")
        areas.append((below + not_above).mean() / (2 * len(others)))
    return float(np.mean(areas))
