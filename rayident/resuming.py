"""Take a run up again from its last checkpoint."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rayident.data.dataset import Dataset
from rayident.errors import InputError, listing
from rayident.packing import unpack
from rayident.plan import reopen_plan
from rayident.progress import Watcher
from rayident.running import run
from rayident.runs import folder
from rayident.runs.checkpoints import read_checkpoint
from rayident.runs.result import Result
from rayident.settings import Settings, read_settings
from rayident.state import RunState


class Changes(NamedTuple):
    data: Any  # None for the files that the run began with
    extra_time: Any
    extra_evaluations: Any
    settings: Mapping[str, Any]  # only those that leave the search as it is


def resume_run(out: Path, changes: Changes, watch: Watcher | None, deadline: float | None) -> Result:
    extra = read_settings({"time_limit": changes.extra_time, "evaluations": changes.extra_evaluations})
    with folder.hold(out):
        state = unpack(read_checkpoint(out), RunState)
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
        settings = settings.model_copy(update={"address": None})
    return read_settings(settings.model_dump() | ({"engine": "ray"} if "address" in given else {}) | given)


def _extend(state: RunState, extra: Settings) -> None:
    """Add to one kind of budget. Another kind that is used up no longer counts."""
    voyage, settings = state.voyage, state.settings
    evaluations = int(state.counts.get("evaluations", 0))
    evaluations += sum(tally.children for tally in voyage.tallies) if voyage else 0
    ended_by = voyage.stopped_by if voyage else None
    limits: dict[str, Any] = {}
    for reason, name, spent in [("time", "time_limit", state.seconds), ("evaluations", "evaluations", evaluations)]:
        if more := getattr(extra, name):
            limits[name] = (spent if ended_by else max(getattr(settings, name) or 0, spent)) + more
        elif ended_by == reason:
            limits[name] = None
    state.settings = settings.model_copy(update=limits | ({"generations": None} if ended_by == "generations" else {}))
    if voyage:
        voyage.stopped_by, voyage.has_room_ahead = None, False
    if state.selecting:
        state.selecting.stopped_by, state.selecting.trail.is_settled = None, False
