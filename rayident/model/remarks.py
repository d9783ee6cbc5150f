"""What the user should know of the rows that a model has been run on."""

import logging
from collections import Counter

import numpy as np

from rayident.data.files.spelling import plain_spaces
from rayident.data.preparation.checks import describe_code, numeric_columns, suspected_code, tell_of_gaps
from rayident.data.table.table import Table
from rayident.errors import listing
from rayident.model.prediction import Prediction
from rayident.model.record import ModelRecord

log = logging.getLogger(__name__)


class Remarks:
    """They add up over the blocks of a file."""

    def __init__(self, model: ModelRecord) -> None:
        self._model = model
        self._counts = Counter[str]()
        self._outside = Counter[str]()
        self._unseen: dict[str, set[str]] = {}
        self._codes: dict[str, str] = {}

    def note(self, table: Table, prediction: Prediction) -> None:
        """All that `score` and `refit` would have said or refused."""
        self.note_inputs(table)
        names = numeric_columns(table, self._model.variables)
        if not table.recordings[0].first_row:
            tell_of_gaps(table, names)
        for name in (name for name in names if self._outside[name] and name not in self._codes):
            if (code := suspected_code(table, name)) is not None:
                self._codes[name] = describe_code(table, name, code)
        blank = sum(len(recording.blank_rows) for recording in table.recordings)
        is_undefined = prediction.has_inputs & np.isnan(prediction.values).any(axis=0)
        lacking = int(np.count_nonzero(~prediction.has_inputs)) + blank
        self._counts.update(rows=blank, lacking=lacking, undefined=int(np.count_nonzero(is_undefined)))

    def note_inputs(self, table: Table) -> None:
        model, is_outside = self._model, np.zeros(table.rows, bool)
        for name in model.columns:
            if name in model.levels:
                known = {*map(plain_spaces, model.levels[name])}
                self._unseen.setdefault(name, set()).update({*map(plain_spaces, table.levels(name).texts)} - known)
            elif name in model.ranges:
                values, (low, _, high) = table.numbers(name), model.ranges[name]
                is_beyond = (values < low) | (values > high)
                is_outside |= is_beyond
                self._outside[name] += int(np.count_nonzero(is_beyond))
        self._counts.update(outside=int(is_outside.sum()), rows=table.rows)

    def tell(self) -> None:
        counts = {name: f"{count:,} of {self._counts['rows']:,} rows" for name, count in (+self._counts).items()}
        if "lacking" in counts:
            what = "an input, or the history for the lags" if self._model.history else "an input"
            log.info("%s lack %s. Their predictions are empty.", counts["lacking"], what)
        if "undefined" in counts:
            log.warning("The formula is undefined on %s. Their predictions are empty.", counts["undefined"])
        if "outside" in counts:
            log.info(
                "%s lie outside the ranges of the training data, in %s.", counts["outside"], listing(+self._outside)
            )
        for description in self._codes.values():
            log.warning(description)
        for name, levels in self._unseen.items():
            if levels:
                unseen = listing(sorted(levels))
                log.warning("The model has never seen %s in %r, so all its indicators are 0 there.", unseen, name)
