"""What a page shows of the whole run: error against size, the selected inputs, and the islands' history."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros
from rayident.data.table.sample import Sample
from rayident.expression.tree import Variable
from rayident.problems.inputs.host import load_kernels
from rayident.problems.inputs.surface import PER_BANDWIDTH, FuzzyRules, surface
from rayident.reports.charts import COLOURS, INK, Figure, figure, line, numbers, words
from rayident.runs.model import Model
from rayident.search.findings import Selection

_RULES, _GRID, _BANDWIDTH = 2_000, 30, 0.08  # the last as a share of an input's range
_MOST_CURVES, _MOST_IN_SURFACES, _MOST_ISLANDS, _POINTS_OF_AN_ISLAND = 12, 3, 8, 300


def error_against_size(front: list[Model]) -> Figure:
    def error(errors: Any) -> float:
        return np.nan if errors is None else 1 - errors.accuracy if front[0].labels else errors.rmse

    sizes = [model.size for model in front]
    traces = [
        line(sizes, [], part, mode="lines+markers", marker={"size": 9, "color": colour})
        | {"y": [error(getattr(model, part)) or None for model in front]}
        for part, colour in COLOURS.items()
        if all(getattr(model, part, None) for model in front)
    ]
    return figure(
        "", traces, "size", "share of wrong answers" if front[0].labels else "RMSE", yaxis={"type": "log"}, height=300
    )


def selection_by_size(selection: Selection) -> Figure:
    names = [words(", ".join(each.inputs)) for each in selection.by_size]
    sizes, errors = zip(*((len(each.inputs), each.error) for each in selection.by_size), strict=True)
    return figure(
        "Error against the number of inputs", [line(sizes, errors, mode="lines+markers", text=names)], "inputs", "error"
    )


def fuzzy_charts(sample: Sample, inputs: Sequence[Variable], target: str) -> list[Figure]:
    load_kernels()
    sample = sample.at(sample.table.complete(inputs, sample.thinned(_RULES).rows))
    values, grid, charts = {each: sample[each] for each in inputs}, np.linspace(0, 1, _GRID), []
    axes = {each: numbers(own.min() + np.ptp(own) * grid) for each, own in values.items()}
    shares = {each: (own - own.min()) / (np.ptp(own) or 1) for each, own in values.items()}
    for each in inputs[:_MOST_CURVES]:
        heights = _heights([shares[each]], sample.target, grid[None])
        charts.append(figure(f"Fuzzy curve: {each}", [line(axes[each], heights)], each, target))
    for first, second in itertools.combinations(inputs[:_MOST_IN_SURFACES], 2):
        heights = _heights([shares[first], shares[second]], sample.target, np.reshape(np.meshgrid(grid, grid), (2, -1)))
        contours = {"type": "contour", "x": axes[first], "y": axes[second], "z": numbers(heights.reshape(_GRID, -1))}
        charts.append(
            figure(f"Fuzzy surface: {first} and {second}", [contours | {"colorscale": "Viridis"}], first, second)
        )
    return charts


def island_charts(history: pa.Table) -> list[Figure]:
    """Dotted lines mark where the window or the stage changed."""
    first = history.filter(pc.field("island") == 0)
    places = zip(*(first[name].to_pylist() for name in ("stage", "window_start", "window_stop")), strict=True)
    changes = [before != after for before, after in itertools.pairwise(places)]
    mark = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "width": 1, "color": INK}}
    marks = [mark | {"x0": when, "x1": when} for when in itertools.compress(first["seconds"].to_pylist(), changes)]
    islands = [own for number in range(_MOST_ISLANDS) if len(own := history.filter(pc.field("island") == number))]
    thinned = [own.take(np.arange(0, len(own), -(-len(own) // _POINTS_OF_AN_ISLAND))) for own in islands]
    titles = {"best_error": "Best error on the window", "pressure": "Selection pressure", "diversity": "Diversity"}
    return [
        figure(
            title,
            [
                line(numbers(own["seconds"]), [], f"island {number}", line={"width": 1})
                | {"y": [float(f"{value:.3g}") for value in own[column].to_pylist()]}
                for number, own in enumerate(thinned)
            ],
            "seconds",
            "",
            shapes=marks,
            showlegend=False,
            yaxis={"type": "log"} if column == "best_error" else {},
        )
        for column, title in titles.items()
        if thinned
    ]


def _heights(centres: Any, target: Any, points: Any) -> Any:
    padded = aligned_zeros((len(points), -(-points.shape[1] // BLOCK_ROWS) * BLOCK_ROWS), np.float32)
    padded[:, : points.shape[1]], level, scale = points * PER_BANDWIDTH / _BANDWIDTH, target.mean(), np.ptp(target) or 1
    rules = FuzzyRules(
        np.array(centres, np.float32) * np.float32(PER_BANDWIDTH / _BANDWIDTH),
        np.array([(target - level) / scale], np.float32),
        1,
        -1,
    )
    return level + scale * surface(padded, points.shape[1], rules, 1)[0, 0].astype(float)
