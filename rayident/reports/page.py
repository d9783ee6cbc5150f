"""Gather the files and data of a run or a model, and write the page."""

import logging
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from markupsafe import Markup
from pyarrow.parquet import ParquetFile

from rayident.data.preparation.dataset import Dataset
from rayident.errors import InputError, needing_extra
from rayident.expression.tree import variables
from rayident.model.scoring import open_trial
from rayident.reports import run_charts
from rayident.reports.model_charts import ModelCharts
from rayident.runs import stored
from rayident.runs.cards import render
from rayident.runs.model import Model
from rayident.runs.plan import reopen_plan
from rayident.runs.result import Result
from rayident.search.findings import Selection
from rayident.search.history import History

_MOST_WINDOWS = 100

log = logging.getLogger(__name__)


def report(path: Path, data: Any) -> str:
    with needing_extra("report"):
        from plotly.offline import get_plotlyjs

    found = stored.load(path)
    values = _about_a_model(found, data) if isinstance(found, Model) else _about_a_run(Path(found.run), found, data)
    return render("reports/report.html.jinja", plotly=Markup(get_plotlyjs()), **values)


def _about_a_model(model: Model, data: Any) -> dict[str, Any]:
    """Such as a refitted one, which has no run."""
    charts: dict[str, Any] = {"models": []}
    if data is None:
        log.warning("A model holds no rows, so the page has no plots of them. Give some with --data.")
    else:
        sample = open_trial(model, data, "score", {"target": model.target}).sample
        charts["models"] = [ModelCharts({"given": sample}, model.variables).of(model)]
    return {
        "result": None,
        "models": [model],
        "chosen": 0,
        "target": model.target,
        "has_data": data is not None,
        "charts": charts,
    }


def _about_a_run(run: Path, result: Result, data: Any) -> dict[str, Any]:
    dataset, front, history = _dataset(run, result, data), result.front, _history(run)
    charts: dict[str, Any] = {"islands": run_charts.island_charts(history), "models": []}
    if front:
        charts["front"] = run_charts.error_against_size(front)
    if front and dataset:
        parts = {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}
        painter = ModelCharts(parts, variables(*(tree for model in front for tree in model.trees)))
        charts["models"] = [*map(painter.of, front)]
    if result.selection:
        charts["selection"] = _selection_charts(result.selection, dataset)
    formulas = [model.formula for model in front]
    windows = history.filter((pc.field("best_model") != "") & (pc.field("stage") != "laws"))
    return {
        "result": result,
        "models": front,
        "chosen": formulas.index(result.model.formula) if result.model else 0,
        "target": stored.load_settings(run).target,
        "has_data": dataset is not None,
        "charts": charts,
        "windows": windows.to_pylist()[:_MOST_WINDOWS],
        "settings": (run / stored.SETTINGS).read_text("utf-8"),
    }


def _selection_charts(selection: Selection, dataset: Dataset | None) -> list[Any]:
    charts = [run_charts.selection_by_size(selection)] if selection.by_size else []
    if not dataset:
        return charts
    by_name = {str(each): each for each in dataset.candidates.variables}
    target = dataset.target + (", as the rank of its class" if dataset.labels else "")
    return charts + run_charts.fuzzy_charts(dataset.train, [by_name[name] for name in selection.error_without], target)


def _history(run: Path) -> pa.Table:
    try:
        with ParquetFile(run / stored.HISTORY) as file:
            return file.read()
    except (OSError, pa.ArrowException):
        log.warning("%s is missing or damaged, so the page does not show the search.", run / stored.HISTORY)
        return History().to_arrow()


def _dataset(run: Path, result: Result, data: Any) -> Dataset | None:
    """A run's folder holds no rows. Data that the user names must be the run's own."""
    if data is None and not (result.data and all(Path(path).exists() for path in result.data)):
        log.warning("The run's data are not at hand, so the page has no plots of them. Give them with --data.")
        return None

    def changes(dataset: Dataset) -> str:
        return "" if sum(dataset.checksums().values()) == result.checksum else "some of their values"

    try:
        return reopen_plan(
            run, result.command, result.data if data is None else data, stored.load_settings(run), changes
        ).dataset
    except InputError as error:
        if data is not None:
            raise
        log.warning("%s So the page has no plots of them.", error)
        return None
