"""Take a run up again from its last checkpoint."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rayident.data.preparation.dataset import Dataset
from rayident.errors import InputError, listing
from rayident.runs import folder
from rayident.runs.plan import reopen_plan
from rayident.runs.result import Result
from rayident.runs.runner import run
from rayident.runs.state import RunState, load_state
from rayident.search.progress import Watcher
from rayident.settings import Settings
from rayident.settings.parsing import read_settings


class Changes(NamedTuple):
    data: Any  # None for the files that the run began with
    extra_time: Any
    extra_evaluations: Any
    settings: Mapping[str, Any]  # only those that leave the search as it is


def resume_run(out: Path, changes: Changes, watch: Watcher | None, deadline: float | None) -> Result:
    extra = read_settings({"time_limit": changes.extra_time, "evaluations": changes.extra_evaluations})
    with folder.hold(out):
        state = load_state(out)
        if extra.has_budget:
            _extend(state, extra)
        elif result := folder.finished_result(out):
            return result
        state.settings = _moved(state.settings, changes.settings)
        data = _sources(state) if changes.data is None else changes.data
        plan = reopen_plan(out, state.command, data, state.settings, functools.partial(_changed_columns, state))
        state.sources, state.settings = plan.sources, plan.settings
        folder.reopen(out)
        return run(plan, out, watch, deadline, state)


def _changed_columns(state: RunState, dataset: Dataset) -> str:
    now = dataset.checksums()
    return listing(name for name, checksum in state.checksums.items() if now.get(name) != checksum)


def _sources(state: RunState) -> list[str]:
    if not state.sources:
        raise InputError("The run began with a table in memory. Give the same table as its data.")
    if missing := [path for path in state.sources if not Path(path).exists()]:
        raise InputError(f"The run's data are no longer at {missing[0]}. Give their new place with --data.")
    return state.sources


def _moved(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in changes.items() if value is not None}
    if "test" in given and not isinstance(settings.test, str):
        raise InputError("--test names the new place of a test file, but this run has none.")
    if given.get("engine") == "threads" or os.environ.get("RAY_ADDRESS"):
        settings = settings.changed(address=None)
    return read_settings(settings.model_dump() | ({"engine": "ray"} if "address" in given else {}) | given)


def _extend(state: RunState, extra: Settings) -> None:
    """Add to one kind of budget. Another kind that is used up no longer counts."""
    settings, account, islands = state.settings, state.account, state.search.all_islands
    ended_by = islands[-1].stopped_by if islands else None
    kinds = [("time", "time_limit", account.seconds), ("evaluations", "evaluations", account.evaluations)]
    limits: dict[str, Any] = {"generations": None} if ended_by == "generations" else {}
    for reason, name, spent in kinds:
        if more := getattr(extra, name):
            limits[name] = (spent if ended_by else max(getattr(settings, name) or 0, spent)) + more
        elif ended_by == reason:
            limits[name] = None
    state.settings = settings.changed(**limits)
    for each in islands:
        each.stopped_by, each.has_room_ahead = None, False
    if selection := state.search.selection:
        selection.stopped_by, selection.trail.is_settled = None, False
