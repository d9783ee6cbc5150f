"""Run a model on a table, and note what the user should know of that."""

import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.briefing import tell_of_gaps
from rayident.data.loading import timed_table, without_absent
from rayident.data.recording import Recording, Wishes
from rayident.data.sample import Sample
from rayident.data.statistics import all_are_finite
from rayident.data.table import Table, read_recordings
from rayident.data.timeline import describe_period
from rayident.errors import InputError, listing
from rayident.expression.postfix import flatten
from rayident.models.model import Model
from rayident.models.scores import NO_CLASS
from rayident.settings import Settings, read_settings

_TOLERANCE_OF_THE_PERIOD = 0.02

log = logging.getLogger(__name__)


class Prediction(NamedTuple):
    model: Model
    values: NDArray[np.float64]  # (formula, row)
    has_inputs: NDArray[np.bool_]  # and their history

    def indices(self) -> NDArray[Any]:
        """Values, or indices of classes."""
        if self.model.labels:
            return np.where(np.isfinite(self.values).all(axis=0), self.values.argmax(axis=0), NO_CLASS)
        return self.values[0]

    def answers(self) -> NDArray[Any]:
        answers, labels = self.indices(), self.model.labels
        return np.array([*labels, None] if (answers == NO_CLASS).any() else labels)[answers] if labels else answers

    def probabilities(self) -> NDArray[np.float64]:
        if not self.model.labels:
            raise InputError("Only a classifier has probabilities.")
        odds = np.exp(self.values - self.values.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def as_read(self, table: Table) -> "Prediction":
        return Prediction(self.model, table.as_read(self.values), table.as_read(self.has_inputs))


class Remarks:
    """They add up over the blocks of a file."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.outside = Counter[str]()
        self.unseen: dict[str, set[str]] = {}

    def note(self, table: Table, prediction: Prediction) -> None:
        self.note_inputs(table, prediction.model)
        is_undefined = prediction.has_inputs & np.isnan(prediction.values).any(axis=0)
        self.counts.update(lacking=int((~prediction.has_inputs).sum()), undefined=int(is_undefined.sum()))

    def note_inputs(self, table: Table, model: Model) -> None:
        is_outside = np.zeros(table.rows, bool)
        for name in model.columns:
            if name in model.levels:
                self.unseen.setdefault(name, set()).update({*table.levels(name).texts} - {*model.levels[name]})
            elif name in model.ranges:
                values, (low, _, high) = table.numbers(name), model.ranges[name]
                is_outside |= (own := (values < low) | (values > high))
                self.outside[name] += int(np.count_nonzero(own))
        if not table.recordings[0].first_row:
            tell_of_gaps(table, [name for name in model.columns if name not in model.levels])
        self.counts.update(outside=int(is_outside.sum()), rows=table.rows)

    def tell(self, model: Model) -> None:
        counts = {name: f"{count:,} of {self.counts['rows']:,} rows" for name, count in (+self.counts).items()}
        if "lacking" in counts:
            what = "an input, or the history for the lags" if model.history else "an input"
            log.info("%s lack %s. Their predictions are empty.", counts["lacking"], what)
        if "undefined" in counts:
            log.warning("The formula is undefined on %s. Their predictions are empty.", counts["undefined"])
        if "outside" in counts:
            log.info(
                "%s lie outside the ranges of the training data, in %s.", counts["outside"], listing(+self.outside)
            )
        for name, levels in self.unseen.items():
            if levels:
                log.warning(
                    "The model has never seen %s in %r, so all its indicators are 0 there.",
                    listing(sorted(levels)),
                    name,
                )


def predict(model: Model, data: Any, initial: Any, options: Mapping[str, Any]) -> Prediction:
    """In the order of the rows as they were given."""
    settings = settings_for(model, options)
    table = table_for(model, read_recordings(data, wishes_for(model, settings)), settings)
    prediction = run_model(model, table, settings.horizon, initial)
    if model.levels or log.isEnabledFor(logging.INFO):
        (remarks := Remarks()).note(table, prediction)
        remarks.tell(model)
    return prediction.as_read(table)


def settings_for(model: Model, options: Mapping[str, Any]) -> Settings:
    """The model's way of reading, unless the options say otherwise."""
    given = read_settings({name: value for name, value in options.items() if name != "target"})
    remembered = dict(model.reading) | {"horizon": model.horizon}
    if not model.history:
        remembered |= {"group": None, "max_gap": None}
    own = {"missing": (*model.reading.missing, *given.missing), "target": options.get("target")}
    return given.resolve(**remembered).model_copy(update=own)


def wishes_for(model: Model, settings: Settings) -> Wishes:
    return Wishes(settings, model.columns, [*model.levels])


def table_for(model: Model, recordings: list[Recording], settings: Settings) -> Table:
    reading = without_absent(settings, model.reading, recordings[0])
    if not model.history:
        reading = reading.of_reading(time_column=None)
    table = timed_table(recordings, reading, bool(model.history), bool(model.history))
    table.target = table.find(model.target or "")
    check_table(model, table)
    return table


def check_table(model: Model, table: Table) -> None:
    for name in model.columns:
        try:
            table.require(name)
        except InputError as error:
            raise InputError(f"{error} If it was renamed, give --rename {name}=NEW.") from None
    if not (model.history and model.period):
        return
    if not (period := table.timeline.period):
        log.warning("The rows have no times, and are taken to be %s apart.", describe_period(model.period))
    elif not math.isclose(period, model.period, rel_tol=_TOLERANCE_OF_THE_PERIOD):
        raise InputError(
            f"The rows are {describe_period(period)} apart, but the model's lags count steps of "
            f"{describe_period(model.period)}. Resample the data."
        )


def run_model(model: Model, table: Table, horizon: int | None, initial: Any = ()) -> Prediction:
    """On all rows, in the order of time."""
    if model.feedback:
        series, has_inputs = _run_with_feedback(model, table, horizon, initial)
        values = series[None]
    elif not (model.history or table.has_gaps(model.variables)):
        columns = {each: table.values(each, slice(0, table.rows)) for each in model.variables}
        values, has_inputs = _evaluated(model, columns, table.rows), np.ones(table.rows, bool)
    else:
        rows = table.complete(model.variables, table.rows_after(model.history))
        values, has_inputs = (
            values_on(model, Sample(table, rows, np.empty(0))),
            np.full(table.rows, len(rows) == table.rows),
        )
        if len(rows) < table.rows:
            values, found = np.full((len(values), table.rows), np.nan), values
            values[:, rows], has_inputs[rows] = found, True
    if not all_are_finite(values):
        values[:, ~np.isfinite(values).all(axis=0)] = np.nan
    return Prediction(model, values, has_inputs)


def values_on(model: Model, sample: Sample) -> NDArray[np.float64]:
    return _evaluated(model, sample, len(sample)) if len(sample) else np.empty((len(model.trees), 0))


def _evaluated(model: Model, columns: Any, rows: int) -> NDArray[np.float64]:
    from rayident.expression.evaluation import evaluate, load_interpreter  # bad input should not wait for Numba

    load_interpreter()
    return evaluate(model.trees, columns, rows)


def _run_with_feedback(
    model: Model, table: Table, horizon: int | None, initial: Any
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    from rayident.expression.evaluation import load_interpreter
    from rayident.models.free_run import FreeRun, Start, steps_ahead

    target, measured = str(model.target), table.numbers(table.target) if table.target else None
    guess = model.ranges[target].mean if target in model.ranges else 0.0
    start = Start(measured, guess, () if horizon else _as_numbers(initial))
    run = FreeRun(table, model.variables, target, start, range(table.rows))
    nodes = flatten(model.trees[0], run.names, np.float64)
    if not horizon:
        return run.outputs(nodes), run.is_run
    if measured is None:
        raise InputError(f"Predicting {horizon} steps ahead needs the measured column {target!r}.")
    load_interpreter()
    return steps_ahead(run, nodes, measured, horizon)


def _as_numbers(initial: Any) -> Sequence[float]:
    try:
        return [*map(float, initial.split(",") if isinstance(initial, str) else np.ravel(initial))]
    except (TypeError, ValueError):
        raise InputError(f"The initial state cannot be {initial!r}. Give a number, or several with commas.") from None
