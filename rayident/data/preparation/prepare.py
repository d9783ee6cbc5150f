"""From the user's data to a `Dataset`. All bad data is refused here."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rayident.data.preparation.briefing import tell_what_was_read
from rayident.data.preparation.candidates import Candidates, check_count, find_candidates
from rayident.data.preparation.checks import check_readings, tell_of_leaks
from rayident.data.preparation.copies import find_originals
from rayident.data.preparation.dataset import FEWEST_ROWS, Dataset, check_loss, costs_most_rows
from rayident.data.preparation.loading import load_table, rows_that_count
from rayident.data.preparation.noise import errors_grow_with_the_value, find_wild_rows
from rayident.data.preparation.splits import Splitter
from rayident.data.preparation.survey import Verdict, survey, wanted_columns
from rayident.data.preparation.targets import check_labels, infer_task
from rayident.data.table import lags
from rayident.data.table.labels import Label
from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import RowWeights
from rayident.data.table.table import Table
from rayident.errors import InputError, listing
from rayident.expression.tree import Variable, column_of, history_of, reach_of
from rayident.settings import Command, Settings

Weigher = Callable[[Sample, Settings, bool], RowWeights]  # the last says whether the target holds classes

MOST_CANDIDATES_WITHOUT_SELECTION = 30
_MOST_SHARE_LOST_BEFORE_SELECTING = 0.1
_ROWS_TO_SURVEY = 100_000
_FEWEST_ROWS_TO_VALIDATE = 100
_MOST_ROWS_FOR_FOLDS = 12_500  # on more, a search does not use all rows, and those that it leaves can judge it
_MOST_ROWS_NAMED = 5
_LEAST_WEIGHT = 1e-30
_SPLIT_STREAM = 1  # keeps these random numbers apart from the search's

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    dataset: Dataset
    settings: Settings  # with what the table has settled


class _Parts(NamedTuple):
    train: Sample
    validation: Sample
    test: Sample
    searched: Sample
    judged: Sample
    originals: Rows | None
    has_folds: bool


def prepare(data: Any, settings: Settings, command: Command = "fit", weigh: Weigher | None = None) -> Prepared:
    """`weigh` gives the weights of all rows of the table, from the training and validation rows."""
    table, own_rows = load_table(data, settings, lags.has_lags(settings))
    if (target := table.target) is None:
        raise InputError(f"Name the column to predict with --target. The columns are {listing(table.names)}.")
    settings = settings.changed(target=target)
    wanted = wanted_columns(table, settings)
    check_count(lags.count_steps(table, wanted, settings), len(wanted))
    counted, labels = rows_that_count(table, settings, (settings.task or infer_task(table, settings)) == "regression")
    check_labels(labels, settings, command)

    verdicts, settings = _survey(counted, own_rows, wanted, labels, settings)
    candidates = find_candidates(table, verdicts, settings)
    has_wild_rows = check_readings(counted, candidates.variables, bool(labels))
    if has_wild_rows and command == "fit" and not labels and "loss" not in settings.model_fields_set:
        log.warning(
            "So the loss is robust, and such rows only count if the formula explains them. --loss overrules that."
        )
        settings = settings.changed(loss="robust")

    needed = _needed(candidates.variables, settings, command)
    history = history_of(needed + candidates.variables)
    reached = np.intersect1d(counted.rows, table.rows_after(history), True) if history else counted.rows
    if not len(reached):
        raise InputError(f"There are too few rows: the lags alone take {history:,}.")
    rows, settings = _without_gaps(table, needed, reached, candidates, settings)
    sample = counted.at(rows)
    originals = None if history or settings.split_copies else find_originals(sample, candidates.variables, bool(labels))
    splitter, rng = Splitter(sample.whole_target if labels else None, originals, history), _generator(settings)
    known, test = _hold_out_test_rows(sample, own_rows, splitter, rng, settings)
    wild = known.rows[:0]
    if command == "fit" and not (labels or settings.target_lags):
        with threadpool_limits(1, "blas"):  # threads only slow such small matrices down
            settings, wild = _heed_the_noise(known, candidates.variables, settings)
    known = known.at(np.setdiff1d(known.rows, wild, assume_unique=True)) if len(wild) else known
    parts = _split(known, test, splitter, rng, labels, settings, weigh)

    unused = {
        "without a target" + " or outside --where" * bool(settings.where): table.rows - len(counted),
        "as history for the lags": len(counted) - len(reached),
        "with a missing input": len(reached) - len(rows),
        "as wild": len(wild),
    }
    tell_what_was_read(table, verdicts, unused)
    tell_of_leaks(parts.train, candidates.columns, bool(labels))
    return Prepared(Dataset((target,), labels, candidates, *parts), settings)


def _survey(
    counted: Sample, own_rows: int, wanted: list[str], labels: list[Label] | None, settings: Settings
) -> tuple[dict[str, Verdict], Settings]:
    """Decide on the columns, and on their lags if those are to be proposed, without a look at the test rows."""
    table, splitter = counted.table, Splitter(counted.whole_target if labels else None)
    known, _ = _hold_out_test_rows(counted, own_rows, splitter, _generator(settings), settings)
    verdicts = survey(table, wanted, known.thinned(_ROWS_TO_SURVEY).rows, settings)
    if settings.lags == "auto":
        usable = [name for name, verdict in verdicts.items() if not verdict.left_out]
        proposed = lags.propose_lags(table, usable, str(table.target), known.rows)
        settings = settings.changed(lags=(0, 0), column_lags=proposed | settings.column_lags)
    return verdicts, settings


def _needed(variables: list[Variable], settings: Settings, command: Command) -> list[Variable]:
    """What a row must have. A free run makes its own lags of the target, and N steps reach further back."""
    if command == "fit" and not settings.horizon:
        return [variable for variable in variables if column_of(variable) != settings.target]
    return reach_of(variables, settings.horizon or 1)


def _without_gaps(
    table: Table, needed: list[Variable], rows: Rows, candidates: Candidates, settings: Settings
) -> tuple[Rows, Settings]:
    """Also settles `select`. A selection fills in gaps that would take many rows; only its choice costs any."""
    gaps = table.gaps_in(needed, rows)
    if settings.select == "auto":
        count = len(candidates.columns if settings.target_lags else candidates.variables)
        is_asked_for = settings.require or settings.max_inputs
        selects = count > MOST_CANDIDATES_WITHOUT_SELECTION or is_asked_for or costs_most_rows(gaps, len(rows))
        settings = settings.changed(select="on" if selects else "off")
    if not gaps:
        return rows, settings
    is_lost = np.any([*gaps.values()], axis=0)
    if settings.select == "on" and is_lost.mean() > _MOST_SHARE_LOST_BEFORE_SELECTING:
        if costs_most_rows(gaps, len(rows)):
            log.info("Gaps in %s would take most rows, so only the selected columns will cost any.", listing(gaps))
        return rows, settings
    check_loss(gaps, len(rows))
    return rows[~is_lost], settings


def _heed_the_noise(known: Sample, variables: list[Variable], settings: Settings) -> tuple[Settings, Rows]:
    """Also gives the wild rows. A loss or weights of the user's own say how the noise is."""
    if (
        "loss" not in settings.model_fields_set
        and not settings.weights
        and errors_grow_with_the_value(known, variables)
    ):
        log.info(
            "The errors grow with the value of %r, so the loss is relative. --loss overrules that.", settings.target
        )
        settings = settings.changed(loss="relative")
    if not settings.drop_wild_rows or settings.loss == "robust" or len(known) > _MOST_ROWS_FOR_FOLDS:
        return settings, known.rows[:0]
    wild = find_wild_rows(known, variables, settings.loss == "relative")
    if len(wild):
        log.warning(
            "Left out, since %r is far from what the other rows would have it be: %s. --loss squared keeps them.",
            settings.target,
            _places(known.table, wild),
        )
    return settings, wild


def _places(table: Table, rows: Rows) -> str:
    more = f" and {len(rows) - _MOST_ROWS_NAMED:,} more" if len(rows) > _MOST_ROWS_NAMED else ""
    return ", ".join(table.place(row) for row in rows[:_MOST_ROWS_NAMED]) + more


def _split(
    known: Sample,
    test: Sample,
    splitter: Splitter,
    rng: np.random.Generator,
    labels: list[Label] | None,
    settings: Settings,
    weigh: Weigher | None,
) -> _Parts:
    suits_folds = settings.classifier == "softmax" if labels else len(known) <= _MOST_ROWS_FOR_FOLDS
    has_folds = suits_folds and settings.validation > 0 and settings.folds != 0 and not settings.target_lags
    validates = settings.validation > 0 and len(known) >= _FEWEST_ROWS_TO_VALIDATE and not has_folds
    if labels:
        _check_classes(labels, known, test, validates, settings)
    if weigh:
        known = replace(known, all_weights=weigh(known, settings, bool(labels)))
    validation = known.at(splitter.blocks(rng, known.rows, settings.validation) if validates else known.rows[:0])
    train = known.at(splitter.without(known.rows, validation.rows))
    if labels:
        _check_classes(labels, train, test, False, settings)

    def capped(part: Sample) -> Rows:
        share = settings.search_rows / max(len(part), 1)
        return part.rows if share >= 1 else Splitter(splitter.classes).random(rng, part.rows, share)

    rows = capped(_heavy_enough(train))
    searched = train.at(rng.permutation(rows) if settings.row_order == "random" else rows)
    _check_target(searched)
    return _Parts(train, validation, test, searched, train.at(capped(validation)), splitter.originals, has_folds)


def _heavy_enough(sample: Sample) -> Sample:
    """The rows whose weights a search in single precision can hold together, as with a target of 100 decades."""
    if (weights := sample.weights) is None:
        return sample
    tenth_heaviest = np.sort(weights)[-FEWEST_ROWS:][0]
    return sample.at(sample.rows[weights >= min(_LEAST_WEIGHT * weights.max(), tenth_heaviest)])


def _generator(settings: Settings) -> np.random.Generator:
    return np.random.default_rng([settings.seed, _SPLIT_STREAM])


def _hold_out_test_rows(
    sample: Sample, own_rows: int, splitter: Splitter, rng: np.random.Generator, settings: Settings
) -> tuple[Sample, Sample]:
    """The other rows, and the test rows. Rows from `own_rows` on are those of a test file."""
    rows = sample.rows
    _check_count_of_rows(len(rows))
    if not isinstance(settings.test, float):
        test = _rows_of_the_test_file(rows, own_rows, splitter.originals, settings)
    elif settings.split == "last":
        test = splitter.last(rows, settings.test)
    else:
        test = (splitter.blocks if splitter.history else splitter.random)(rng, rows, settings.test)
    known = sample.at(splitter.without(rows, test))
    _check_target(known)
    return known, sample.at(test)


def _rows_of_the_test_file(rows: Rows, own_rows: int, originals: Rows | None, settings: Settings) -> Rows:
    test = rows[rows >= own_rows]
    if settings.test and not len(test):
        raise InputError(f"{settings.test} has no row with a target, its inputs and their history.")
    if originals is not None and (copies := np.count_nonzero(originals[test] < own_rows)):
        log.warning("%s of the %s test rows are copies of training rows.", f"{copies:,}", f"{len(test):,}")
    return test


def _check_count_of_rows(rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise InputError(f"There are too few rows to train on: {rows}, where at least {FEWEST_ROWS} are needed.")


def _check_target(sample: Sample) -> None:
    _check_count_of_rows(len(sample))
    if sample.target.min() == sample.target.max():
        raise InputError(
            f"The target {sample.table.target!r} is constant on the training rows, so there is nothing to predict."
        )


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
