"""Whether a target is a quantity or holds classes."""

import numpy as np

from rayident.data.files.spelling import TRUTHS
from rayident.data.table.labels import Label
from rayident.data.table.table import Table
from rayident.errors import InputError
from rayident.settings import Command, Settings

MOST_CLASSES = 100
MOST_VALUES_OF_A_CODE = 10


def infer_task(table: Table, settings: Settings) -> str:
    """Raises InputError for a few whole numbers, which could be either."""
    target = str(table.target)
    if not settings.target_file:
        column = table.column(target)
        if column.kind == "time" or column.unit or column.is_censored:
            return "regression"
        if column.kind == "text" or column.first_text().casefold() in TRUTHS:
            return "classification"
    values = table.numbers(target)
    are_whole = np.array_equal(values, values.round(), equal_nan=True)
    if are_whole and 1 < (count := len(np.unique(values[~np.isnan(values)]))) <= MOST_VALUES_OF_A_CODE:
        if settings.form == "rules" or settings.mistake_costs or settings.false_alarms:
            return "classification"
        raise InputError(
            f"The target {target!r} has only {count} different values, all whole numbers, so it could be classes or "
            "a quantity. Give --task classification or --task regression."
        )
    return "regression"


def check_labels(labels: list[Label] | None, settings: Settings, command: Command) -> None:
    if labels and len(labels) > MOST_CLASSES:
        raise InputError(
            f"The target {settings.target!r} has {len(labels):,} different labels, such as {labels[-1]!r}, and the "
            f"limit is {MOST_CLASSES}. If it is a measurement, give --task regression."
        )
    if labels and ((settings.target_lags and command == "fit") or settings.lags == "auto" or settings.target_file):
        raise InputError(
            f"--target-lags, --lags auto and --target-file need a quantity, but {settings.target!r} holds classes."
        )
