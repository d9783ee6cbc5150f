"""What a page shows of each model."""

from typing import Any

import numpy as np

from rayident.data.table.sample import Sample
from rayident.data.table.statistics import root_mean_square, spread
from rayident.data.table.table import Table
from rayident.expression.evaluation import evaluate, load_interpreter
from rayident.expression.tree import Variable, as_signal, column_of
from rayident.model.prediction import run_model, values_on
from rayident.model.record import ModelRecord
from rayident.model.scores import ClassErrors
from rayident.reports.charts import COLOURS, INK, Figure, figure, line, numbers, points, words

_POINTS, _ROWS_FOR_A_CURVE, _STEPS_OF_A_CURVE, _MOST_CURVES, _MOST_CLASSES_IN_A_CURVE = 700, 150, 25, 8, 6


class ModelCharts:
    def __init__(self, parts: dict[str, Sample], variables: list[Variable]) -> None:
        """Of models that read no other variables. `parts` are rows of one table, by their names in `COLOURS`."""
        load_interpreter()
        first = next(iter(parts.values()))
        table = first.table
        rows = np.sort(np.concatenate([part.rows for part in parts.values()]))
        self._sample = first.at(table.complete(variables, first.at(rows).thinned(_POINTS).rows))
        self._parts = {name: np.isin(self._sample.rows, part.rows) for name, part in parts.items() if len(part)}
        seconds, self._time_axis = table.timeline.moments.clock if table.timeline.moments else None, "row"
        self._times: list[Any] = (self._sample.rows + 1).tolist()
        if seconds is not None and (np.diff(own := seconds[self._sample.rows]) >= 0).all() and own[0] > 1e8:
            self._times, self._time_axis = own.astype("datetime64[s]").astype(str).tolist(), "time"

    def of(self, model: ModelRecord) -> dict[str, list[Figure]]:
        fit = self._confusion(model) if model.labels else self._fit(model)
        impacts = self._impacts(model)
        curves = [self._curve(model, name) for name in [*impacts][:_MOST_CURVES] if name != model.target]
        bars = {"type": "bar", "orientation": "h", "y": [*map(words, impacts)], "x": numbers([*impacts.values()])}
        title = "Impact" + " on one step" * bool(model.feedback)
        axis = {"type": "category", "autorange": "reversed"}
        impact = figure(title, [bars], "effect of shuffling, in spreads", "", yaxis=axis)
        return {"fit": fit, "inputs": [impact, *curves] if impacts else []}

    def _fit(self, model: ModelRecord) -> list[Figure]:
        sample, target = self._sample, model.target
        if model.feedback:
            predicted = run_model(model, sample.table, model.horizon).values[0, sample.rows]
        else:
            predicted = values_on(model, sample)[0]
        measured, ends = sample.target, [float(sample.target.min()), float(sample.target.max())]

        def by_part(x: Any, y: Any) -> list[Figure]:
            return [points(numbers(x[mask]), y[mask], name) for name, mask in self._parts.items()]

        over_time = [line(self._times, measured, "measured", line={"color": INK, "width": 1})]
        over_time.append(line(self._times, predicted, "predicted", line={"color": "#e03131", "width": 1.5}))
        diagonal = line(ends, ends, line={"color": INK, "width": 1}, showlegend=False)
        return [
            figure(
                "Predicted against measured",
                [*by_part(measured, predicted), diagonal],
                f"measured {target}",
                "predicted",
            ),
            figure("Residuals", by_part(predicted, measured - predicted), "predicted", "measured minus predicted"),
            figure("Over time", over_time, self._time_axis, target) | {"is_wide": True},
        ]

    def _confusion(self, model: ModelRecord) -> list[Figure]:
        if not (part := next((name for name in ("test", "validation", "train") if getattr(model, name)), None)):
            return []
        errors, axis = getattr(model, part), {"type": "category"}
        assert isinstance(errors, ClassErrors)
        labels, counts = [*map(words, errors.confusion)], [[*row.values()] for row in errors.confusion.values()]
        shares = numbers([np.divide(row, sum(row) or 1) for row in counts])
        cells = {"type": "heatmap", "x": labels, "y": labels, "z": shares, "text": counts, "texttemplate": "%{text}"}
        cells |= {"colorscale": [[0, "#fff"], [1, COLOURS["train"]]], "showscale": False}
        return [
            figure(
                f"Confusion on the {part} rows",
                [cells],
                "predicted",
                "true",
                xaxis=axis,
                yaxis=axis | {"autorange": "reversed"},
            )
        ]

    def _outputs(self, model: ModelRecord, inputs: dict[Variable, Any], rows: int) -> Any:
        values = evaluate(model.trees, inputs, rows)
        with np.errstate(invalid="ignore"):
            return model.link.probabilities(values).T if model.labels else values

    def _impacts(self, model: ModelRecord) -> dict[str, float]:
        inputs, rows = {each: self._sample[each] for each in model.variables}, len(self._sample)
        before, order, impacts = self._outputs(model, inputs, rows), np.random.default_rng(0).permutation(rows), {}
        for name in dict.fromkeys(map(column_of, inputs)):
            shuffled = {each: own[order] if column_of(each) == name else own for each, own in inputs.items()}
            change = np.nan_to_num(self._outputs(model, shuffled, rows) - before, posinf=0, neginf=0)
            impacts[name] = float(
                root_mean_square(change.ravel()) / (root_mean_square(spread(np.nan_to_num(before))) or 1)
            )
        return dict(sorted(impacts.items(), key=lambda pair: -pair[1]))

    def _curve(self, model: ModelRecord, name: str) -> Figure:
        """The mean output while the column is held at each value; with feedback, the steady state."""
        is_text = name in model.levels
        grid: Any = model.levels[name] if is_text else np.linspace(*model.ranges[name][::2], _STEPS_OF_A_CURVE)
        heights = np.transpose([(self._steady if model.feedback else self._mean)(model, name, value) for value in grid])
        x, style = (
            ([*map(words, grid)], {"mode": "markers", "marker": {"size": 10}}) if is_text else (numbers(grid), {})
        )
        names = (model.labels or [""])[:_MOST_CLASSES_IN_A_CURVE]
        traces = [line(x, own, label, **style) for label, own in zip(names, heights, strict=False)]
        title = f"{'Steady state' if model.feedback else 'Response'}: {name}"
        return figure(
            title,
            traces,
            name,
            "probability" if model.labels else model.target,
            xaxis={"type": "category"} if is_text else {},
        )

    def _mean(self, model: ModelRecord, name: str, value: Any) -> Any:
        some, inputs = self._sample.thinned(_ROWS_FOR_A_CURVE), {}
        for each in model.variables:
            level = as_signal(each).level
            held = value if level is None else float(level == value)
            inputs[each] = np.full(len(some), held) if column_of(each) == name else some[each]
        return self._outputs(model, inputs, len(some)).mean(axis=1)

    def _steady(self, model: ModelRecord, name: str, value: Any) -> Any:
        usual: dict[str, Any] = {
            own: model.levels[own][0] if own in model.levels else model.ranges[own].mean for own in model.columns
        }
        table = Table.read({own: [held] * (model.history + 1) for own, held in (usual | {name: value}).items()})
        return run_model(model, table, None).values[:, -1]
