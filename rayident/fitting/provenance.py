"""What a model keeps of the rows that it was fitted to, and of how it was fitted."""

import functools
from collections.abc import Sequence

import numpy as np

from rayident.data.table.labels import Label
from rayident.data.table.sample import Sample
from rayident.data.table.table import Table
from rayident.expression.tree import Tree, as_signal, history_of, variables
from rayident.model.record import ModelRecord, Range, Training
from rayident.settings import Settings
from rayident.settings.reading import Reading


class Provenance:
    def __init__(
        self, known: Sample, target: str | None, settings: Settings, earlier: ModelRecord | None = None
    ) -> None:
        """An `earlier` model, which is being refitted, supplies what the new data do not show."""
        self._table, self._target, self._earlier = known.table, str(target), earlier
        self._horizon, self._training = settings.horizon, Training.of(settings)
        self._range_of = functools.cache(functools.partial(_find_range, known))
        self._levels_of = functools.cache(functools.partial(_find_levels, known))

    def model(self, trees: Sequence[Tree], labels: list[Label] | None) -> ModelRecord:
        table, signals = self._table, [*map(as_signal, variables(*trees))]
        numeric = {signal.column: signal.column for signal in signals if signal.level is None}
        if not labels:
            numeric[self._target] = str(table.target)
        units = {name: table.column(own).unit for name, own in numeric.items() if _has_numbers(table, own)}
        period = table.timeline.period or (self._earlier.period if self._earlier else None)
        return ModelRecord.of(
            trees,
            target=self._target,
            labels=labels,
            ranges={name: self._range_of(own) for name, own in numeric.items()},
            levels={signal.column: self._levels_of(signal.column) for signal in signals if signal.level is not None},
            units={name: unit for name, unit in units.items() if unit},
            period=period if history_of(signals) else None,
            horizon=self._horizon,
            reading=self._reading,
            training=self._training,
        )

    @functools.cached_property
    def _reading(self) -> Reading:
        table = self._table
        found = {
            "decimal": table.recordings[0].mark,
            "date_order": table.date_order.usual,
            "max_gap": table.reading.max_gap and table.in_rows(table.reading.max_gap, "--max-gap"),
        }
        known = [*dict(table.reading.of_reading()).items(), *found.items()]
        return table.usage.memory.reading.of_reading(**{name: own for name, own in known if own is not None})


def _has_numbers(table: Table, name: str) -> bool:
    return bool(table.find(name)) and table.column(name).kind != "time"


def _find_range(known: Sample, name: str) -> Range:
    values = known[name]
    values = values[~np.isnan(values)] if np.isnan(values).any() else values
    return Range(float(values.min()), float((values / len(values)).sum()), float(values.max()))


def _find_levels(known: Sample, name: str) -> list[str]:
    texts, codes = known.table.levels(name)
    return sorted(texts[int(code)] for code in np.unique(codes[known.rows]) if not np.isnan(code))
