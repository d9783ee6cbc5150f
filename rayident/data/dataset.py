"""A table made ready for a search: its target, its candidates and its splits. All bad data is refused here."""

import zlib
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from rayident.data import splits
from rayident.data.candidates import Candidates, find_candidates, history_needed, wanted_columns
from rayident.data.labels import Label, read_classes
from rayident.data.sample import Rows, Sample
from rayident.data.table import Table
from rayident.data.weights import loss_weights, read_weights
from rayident.errors import InputError, listing
from rayident.settings import Settings

FEWEST_ROWS = 10
MOST_CLASSES = 100
_FEWEST_ROWS_TO_VALIDATE = 100
_MOST_VALUES_OF_A_CODE = 10
_SPLIT_STREAM = 1  # keeps these random numbers apart from the search's


@dataclass(frozen=True)
class Dataset:
    target: str
    labels: list[Label] | None  # of a classification
    candidates: Candidates
    train: Sample
    validation: Sample
    test: Sample
    searched: Sample  # the training rows, or a sample of them, in the order in which windows meet them
    judged: Sample  # the validation rows, or a sample of them

    @property
    def task(self) -> Literal["regression", "classification"]:
        return "regression" if self.labels is None else "classification"

    def checksums(self) -> dict[str, int]:
        """Of the values in use, so that the same table is known under any name and in any format."""
        table = self.train.table
        layout = zlib.crc32(repr((self.labels, [recording.cells.num_rows for recording in table.recordings])).encode())
        values = {name: table.numbers(name) for name in self.candidates.columns} | {self.target: self.train.all_targets}
        if self.train.all_weights is not None:
            values["the weights"] = self.train.all_weights
        return {name: zlib.crc32(np.ascontiguousarray(column).data, layout) for name, column in values.items()}


def prepare(data: Any, settings: Settings) -> Dataset:
    target = settings.target
    table = Table.read(data, as_text=[target] if target else [])
    if target is None:
        raise InputError(f"Name the column to predict with --target. The columns are {listing(table.names)}.")
    columns, history, own_rows = wanted_columns(table, settings), history_needed(settings), table.rows
    if isinstance(settings.test, str):
        table = Table([*table.recordings, *Table.read(settings.test, as_text=[target]).recordings])

    is_regression = (settings.task or _infer_task(table, target)) == "regression"
    labels, classes = (None, None) if is_regression else read_classes(table, target)
    if labels and len(labels) > MOST_CLASSES:
        raise InputError(
            f"The target {target!r} has {len(labels):,} different labels, and the limit is {MOST_CLASSES}. "
            "If it is a measurement, give --task regression."
        )
    if not len(rows := table.rows_after(history)):
        raise InputError(f"There are too few rows: the lags alone take {history:,}.")
    weights = read_weights(table, settings.weights) if settings.weights else None
    if weights is not None and not len(rows := rows[weights[rows] > 0]):
        raise InputError(f"The weight {settings.weights!r} is 0 in all rows that the lags leave.")
    everything = Sample(table, rows, table.numbers(target) if classes is None else classes, weights)

    rng = np.random.default_rng([settings.seed, _SPLIT_STREAM])
    test = everything.at(_test_rows(rng, rows, own_rows, classes, settings))
    known = everything.at(splits.without(rows, test.rows, history))
    _check_target(target, known)
    validates = settings.validation > 0 and len(known) >= _FEWEST_ROWS_TO_VALIDATE
    if labels:
        _check_classes(labels, known, test, validates, settings)
    known = replace(known, all_weights=loss_weights(known, settings, is_regression))
    held_out = splits.block_share(rng, known.rows, settings.validation, classes, history) if validates else rows[:0]
    validation, train = known.at(held_out), known.at(splits.without(known.rows, held_out, history))
    if labels:
        _check_classes(labels, train, test, False, settings)

    def capped(sample: Sample) -> Rows:
        share = settings.search_rows / max(len(sample), 1)
        return sample.rows if share >= 1 else splits.random_share(rng, sample.rows, share, classes)

    searched = train.at(rng.permutation(capped(train)) if settings.row_order == "random" else capped(train))
    _check_target(target, searched)
    candidates = find_candidates(searched, columns, settings)
    return Dataset(target, labels, candidates, train, validation, test, searched, train.at(capped(validation)))


def _infer_task(table: Table, target: str) -> str:
    if not table.is_numeric(target):
        return "classification"
    values = table.numbers(target)
    if (values == values.round()).all() and 1 < (count := len(np.unique(values))) <= _MOST_VALUES_OF_A_CODE:
        raise InputError(
            f"The target {target!r} has only {count} different values, all whole numbers, so it could be classes or "
            "a quantity. Give --task classification or --task regression."
        )
    return "regression"


def _test_rows(
    rng: np.random.Generator, rows: Rows, own_rows: int, classes: splits.Classes, settings: Settings
) -> Rows:
    if not isinstance(settings.test, float):
        if settings.test and rows[-1] < own_rows:
            raise InputError(f"{settings.test} has too few rows: the lags alone take {history_needed(settings):,}.")
        return rows[rows >= own_rows]
    if settings.split == "last":
        return splits.last_share(rows, settings.test)
    if history := history_needed(settings):
        return splits.block_share(rng, rows, settings.test, classes, history)
    return splits.random_share(rng, rows, settings.test, classes)


def _check_target(target: str, sample: Sample) -> None:
    if len(sample) < FEWEST_ROWS:
        raise InputError(f"There are too few rows to train on: {len(sample)}, where at least {FEWEST_ROWS} are needed.")
    if sample.target.min() == sample.target.max():
        raise InputError(f"The target {target!r} is constant on the training rows, so there is nothing to predict.")


def _check_classes(labels: list[Label], known: Sample, test: Sample, validates: bool, settings: Settings) -> None:
    for label, to_learn, to_test in zip(
        labels, *(np.bincount(part.target, minlength=len(labels)) for part in (known, test)), strict=True
    ):
        can_shuffle = isinstance(settings.test, float) and settings.split == "last" and to_learn + to_test > 2
        advice = "Give --split random." if can_shuffle else "Add rows of that class, or remove it."
        if not to_learn:
            raise InputError(f"The class {label!r} is missing from the training rows. {advice}")
        if not to_test and isinstance(settings.test, float):
            raise InputError(f"The class {label!r} is missing from the test rows. {advice}")
        if validates and to_learn < 2:
            raise InputError(f"The class {label!r} has one row, and training and validation need one each. {advice}")
