"""Plotly figures as plain data. Plotly reads tags in text, so the user's words are escaped."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

Figure = dict[str, Any]

COLOURS = {"train": "#4c78a8", "validation": "#f58518", "test": "#2f9e44", "given": "#4c78a8"}
INK = "#495057"


def words(text: object) -> str:
    return html.escape(str(text), quote=False)


def numbers(values: Any) -> Any:
    """In no more digits than a screen can show, and None for those that are not finite."""
    values = np.asarray(values, float)
    is_finite = np.isfinite(values)
    width = np.ptp(np.quantile(values[is_finite], [0.05, 0.95])) if is_finite.any() else 0
    digits = 3 - int(np.floor(np.log10(width))) if 1e-15 < width < 1e15 else None
    return np.where(is_finite, values if digits is None else values.round(digits), np.array(None)).tolist()


def line(x: Sequence[Any], y: Any, name: object = "", **style: Any) -> Figure:
    return {"type": "scatter", "mode": "lines", "x": x, "y": numbers(y), "name": words(name)} | style


def points(x: Sequence[Any], y: Any, part: str) -> Figure:
    return line(x, y, part, mode="markers", marker={"size": 5, "opacity": 0.6, "color": COLOURS[part]})


def figure(title: str, traces: list[Figure], x: object, y: object, **layout: Any) -> Figure:
    axes = {
        name: {"title": {"text": words(label)}, "automargin": True, "zeroline": False} | layout.pop(name, {})
        for name, label in (("xaxis", x), ("yaxis", y))
    }
    common = {
        "margin": {"l": 50, "r": 10, "t": 30, "b": 45},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "showlegend": 1 < sum(bool(trace.get("name")) for trace in traces) <= 8,
    }
    return {"title": title, "data": traces, "layout": common | axes | layout}
