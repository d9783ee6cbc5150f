"""From the user's data to a `Dataset`. All bad data is refused here."""

from dataclasses import replace
from typing import Any

import numpy as np

from rayident.data import lags, splits
from rayident.data.briefing import tell_what_was_read
from rayident.data.candidates import Candidates, check_count, find_candidates
from rayident.data.dataset import Dataset, check_loss
from rayident.data.labels import Label
from rayident.data.loading import load_table, rows_that_count
from rayident.data.sample import Rows, Sample
from rayident.data.spelling import TRUTHS
from rayident.data.survey import check_for_codes, survey, wanted_columns
from rayident.data.table import Table
from rayident.data.weights import loss_weights
from rayident.errors import InputError, listing
from rayident.expression.tree import Variable, column_of, history_of, reach_of
from rayident.settings import Command, Settings

MOST_CANDIDATES_WITHOUT_SELECTION = 30
_MOST_SHARE_LOST_BEFORE_SELECTING = 0.1
_ROWS_TO_SURVEY = 100_000
FEWEST_ROWS = 10
MOST_CLASSES = 100
_FEWEST_ROWS_TO_VALIDATE = 100
_MOST_VALUES_OF_A_CODE = 10
_SPLIT_STREAM = 1  # keeps these random numbers apart from the search's


def prepare(data: Any, settings: Settings, command: Command = "fit") -> Dataset:
    table, own_rows = load_table(data, settings, lags.has_lags(settings))
    if (target := table.target) is None:
        raise InputError(f"Name the column to predict with --target. The columns are {listing(table.names)}.")
    settings = settings.model_copy(update={"target": target})
    wanted = wanted_columns(table, settings)
    check_count(sum(map(len, lags.column_steps(table, wanted, settings).values())), len(wanted))
    is_regression = (settings.task or _infer_task(table, settings)) == "regression"
    counted, labels = rows_that_count(table, settings, is_regression)
    _check_labels(target, labels, settings, command)
    classes = counted.all_targets if labels else None

    def known_of(rows: Rows, history: int) -> tuple[np.random.Generator, Sample, Sample]:
        rng = np.random.default_rng([settings.seed, _SPLIT_STREAM])
        _check_count_of_rows(len(rows))
        test = counted.at(_test_rows(rng, rows, own_rows, classes, settings, history))
        _check_target(target, known := counted.at(splits.without(rows, test.rows, history)))
        return rng, known, test

    surveyed = known_of(counted.rows, 0)[1]
    verdicts = survey(table, wanted, surveyed.thinned(_ROWS_TO_SURVEY).rows, settings)
    if settings.lags == "auto":
        usable = [name for name, verdict in verdicts.items() if not verdict.left_out]
        proposed = lags.propose_lags(table, usable, target, surveyed.rows)
        settings = settings.model_copy(update={"lags": (0, 0), "column_lags": proposed | settings.column_lags})
    candidates = find_candidates(table, verdicts, settings)
    check_for_codes(table, candidates.columns)
    if settings.select == "auto":
        settings = settings.model_copy(update={"select": "on" if _wants_selection(candidates, settings) else "off"})

    needed = _needed(candidates.variables, settings, command)
    history = history_of(needed + candidates.variables)
    if not len(reached := np.intersect1d(counted.rows, table.rows_after(history), True) if history else counted.rows):
        raise InputError(f"There are too few rows: the lags alone take {history:,}.")
    rows = _without_gaps(table, needed, reached, can_wait=settings.select == "on")
    rng, known, test = known_of(rows, history)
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
    unused = {
        "without a target" + " or outside --where" * bool(settings.where): table.rows - len(counted),
        "as history for the lags": len(counted) - len(reached),
        "with a missing input": len(reached) - len(rows),
    }
    tell_what_was_read(train, verdicts, unused, bool(labels))
    judged = train.at(capped(validation))
    return Dataset(target, labels, candidates, train, validation, test, searched, judged, settings)


def _wants_selection(candidates: Candidates, settings: Settings) -> bool:
    count = len(candidates.columns if settings.target_lags else candidates.variables)
    return bool(count > MOST_CANDIDATES_WITHOUT_SELECTION or settings.require or settings.max_inputs)


def _needed(variables: list[Variable], settings: Settings, command: Command) -> list[Variable]:
    """What a row must have. A free run makes its own lags of the target, and N steps reach further back."""
    if command == "fit" and not settings.horizon:
        return [variable for variable in variables if column_of(variable) != settings.target]
    return reach_of(variables, settings.horizon or 1)


def _without_gaps(table: Table, variables: list[Variable], rows: Rows, can_wait: bool) -> Rows:
    """If they would take many rows and inputs are selected first, the selection fills them in."""
    if not (gaps := table.gaps_in(variables, rows)):
        return rows
    is_lost = np.any([*gaps.values()], axis=0)
    if can_wait and is_lost.mean() > _MOST_SHARE_LOST_BEFORE_SELECTING:
        return rows
    check_loss(gaps, len(rows))
    return rows[~is_lost]


def _infer_task(table: Table, settings: Settings) -> str:
    target = str(table.target)
    if not settings.target_file and (table.column(target).kind == "text" or _holds_booleans(table, target)):
        return "classification"
    values = table.numbers(target)
    are_whole = np.array_equal(values, values.round(), equal_nan=True)
    if are_whole and 1 < (count := len(np.unique(values[~np.isnan(values)]))) <= _MOST_VALUES_OF_A_CODE:
        raise InputError(
            f"The target {target!r} has only {count} different values, all whole numbers, so it could be classes or "
            "a quantity. Give --task classification or --task regression."
        )
    return "regression"


def _holds_booleans(table: Table, name: str) -> bool:
    return table.column(name).first_text().casefold() in TRUTHS


def _check_labels(target: str, labels: list[Label] | None, settings: Settings, command: Command) -> None:
    if labels and len(labels) > MOST_CLASSES:
        raise InputError(
            f"The target {target!r} has {len(labels):,} different labels, such as {labels[-1]!r}, and the limit is "
            f"{MOST_CLASSES}. If it is a measurement, give --task regression."
        )
    if labels and ((settings.target_lags and command == "fit") or settings.lags == "auto" or settings.target_file):
        raise InputError(f"--target-lags, --lags auto and --target-file need a quantity, but {target!r} holds classes.")


def _test_rows(
    rng: np.random.Generator, rows: Rows, own_rows: int, classes: splits.Classes, settings: Settings, history: int
) -> Rows:
    if not isinstance(settings.test, float):
        if settings.test and rows[-1] < own_rows:
            raise InputError(f"{settings.test} has no row with a target, its inputs and their history.")
        return rows[rows >= own_rows]
    if settings.split == "last":
        return splits.last_share(rows, settings.test)
    if history:
        return splits.block_share(rng, rows, settings.test, classes, history)
    return splits.random_share(rng, rows, settings.test, classes)


def _check_count_of_rows(rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise InputError(f"There are too few rows to train on: {rows}, where at least {FEWEST_ROWS} are needed.")


def _check_target(target: str, sample: Sample) -> None:
    _check_count_of_rows(len(sample))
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
