"""What a model keeps of the rows that it was fitted to."""

import functools
from collections.abc import Sequence

import numpy as np

from rayident.data.labels import Label
from rayident.data.sample import Sample
from rayident.expression.tree import Tree, as_signal, history_of, variables
from rayident.models.model import Model, Range


class Provenance:
    def __init__(self, known: Sample, target: str | None) -> None:
        self._table, self._target = known.table, str(target)
        self._range_of = functools.cache(functools.partial(_find_range, known))
        self._levels_of = functools.cache(functools.partial(_find_levels, known))

    def model(
        self, trees: Sequence[Tree], labels: list[Label] | None, horizon: int | None, period: float | None = None
    ) -> Model:
        table, signals = self._table, [*map(as_signal, variables(*trees))]
        numeric = [signal.column for signal in signals if signal.level is None] + [self._target] * (not labels)
        reading = table.reading.of_reading(decimal=table.recordings[0].mark or table.reading.decimal)
        if reading.max_gap:
            reading = reading.of_reading(max_gap=table.in_rows(reading.max_gap, "--max-gap"))
        return Model.of(
            trees,
            target=self._target,
            labels=labels,
            ranges={name: self._range_of(str(table.target) if name == self._target else name) for name in numeric},
            levels={signal.column: self._levels_of(signal.column) for signal in signals if signal.level is not None},
            period=(table.timeline.period or period) if history_of(signals) else None,
            horizon=horizon,
            reading=reading,
        )


def _find_range(known: Sample, name: str) -> Range:
    values = known[name]
    values = values[~np.isnan(values)] if np.isnan(values).any() else values
    return Range(float(values.min()), float((values / len(values)).sum()), float(values.max()))


def _find_levels(known: Sample, name: str) -> list[str]:
    texts, codes = known.table.levels(name)
    return sorted(texts[int(code)] for code in np.unique(codes[known.rows]) if not np.isnan(code))
