"""Gather a run's files and data, and write the page."""

import logging
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from markupsafe import Markup
from pyarrow.parquet import ParquetFile

from rayident.data.dataset import Dataset
from rayident.errors import InputError, needing_extra
from rayident.expression.tree import variables
from rayident.plan import Plan
from rayident.reports import run_charts
from rayident.reports.model_charts import ModelCharts
from rayident.runs import stored
from rayident.runs.pages import render
from rayident.runs.result import Result
from rayident.settings import read_settings

log = logging.getLogger(__name__)


def report(run: Path, data: Any) -> str:
    with needing_extra("report"):
        from plotly.offline import get_plotlyjs

    result = stored.load_result(run)
    dataset, front = _dataset(run, result, data), result.front
    with ParquetFile(run / stored.HISTORY) as file:
        history = file.read()
    charts: dict[str, Any] = {"islands": run_charts.island_charts(history), "models": [], "selection": []}
    if front:
        charts["front"] = run_charts.error_against_size(front)
    if front and dataset:
        charts["models"] = [
            *map(ModelCharts(dataset, variables(*(tree for model in front for tree in model.trees))).of, front)
        ]
    if selection := result.selection:
        charts["selection"] = [run_charts.selection_by_size(selection)] if selection.by_size else []
        if dataset:
            by_name = {str(each): each for each in dataset.candidates.variables}
            target = dataset.target + ", as the rank of its class" * bool(dataset.labels)
            charts["selection"] += run_charts.fuzzy_charts(
                dataset.train, [*map(by_name.__getitem__, selection.error_without)], target
            )
    return render(
        "report.html.jinja",
        result=result,
        chosen=next(
            (place for place, model in enumerate(front) if result.model and model.formula == result.model.formula), 0
        ),
        target=read_settings({}, run / stored.SETTINGS).target,
        has_data=dataset is not None,
        charts=charts,
        windows=history.filter((pc.field("best_model") != "") & (pc.field("stage") != "laws")).to_pylist()[:100],
        settings=(run / stored.SETTINGS).read_text("utf-8"),
        plotly=Markup(get_plotlyjs()),
    )


def _dataset(run: Path, result: Result, data: Any) -> Dataset | None:
    """A run's folder holds no rows."""
    if data is None and not (result.data and all(Path(path).exists() for path in result.data)):
        log.warning("The run's data are not at hand, so the page has no plots of them. Give them with --data.")
        return None
    settings = read_settings({}, run / stored.SETTINGS)
    dataset = Plan.of(result.command, result.data if data is None else data, settings).dataset
    if sum(dataset.checksums().values()) != result.checksum:
        raise InputError(f"The data differ from what the run {run} began with. Give those with --data.")
    return dataset
