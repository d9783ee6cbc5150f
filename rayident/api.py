"""`fit`, `select`, `resume` and `report` as programs call them."""

import os
from pathlib import Path
from typing import Any

from rayident.runs import folder
from rayident.runs.plan import Plan
from rayident.runs.result import Result
from rayident.search.progress import Watcher
from rayident.settings import Command, Settings
from rayident.settings.durations import read_deadline
from rayident.settings.parsing import read_settings

PathName = str | os.PathLike[str]


def fit(
    data: Any,
    target: str | None = None,
    *,
    config: PathName | None = None,
    out: PathName | None = None,
    watch: Watcher | None = None,
    deadline: Any = None,
    **settings: Any,
) -> Result:
    """Find formulas that predict the column `target`.

    `data` is a path, an Arrow table, a pandas or Polars frame, an array or a dict of columns, or a list of those.
    The keywords are the settings' names, and win over the file `config`. A run's folder is written only to `out`.
    `watch` is called with a `Progress` between epochs. `deadline` is a `datetime`, or what the option takes.
    """
    return start("fit", data, read_settings({"target": target, **settings}, config), out, watch, deadline)


def select(
    data: Any,
    target: str | None = None,
    *,
    config: PathName | None = None,
    out: PathName | None = None,
    watch: Watcher | None = None,
    deadline: Any = None,
    **settings: Any,
) -> Result:
    """Find the inputs that matter for the column `target`. The arguments are those of `fit`."""
    return start("select", data, read_settings({"target": target, **settings}, config), out, watch, deadline)


def start(
    command: Command, data: Any, settings: Settings, out: PathName | None, watch: Watcher | None, deadline: Any
) -> Result:
    moment = read_deadline(deadline)
    if out:
        folder.check_free(Path(out))
    plan = Plan.of(command, data, settings)
    from rayident.runs.runner import run  # loads Numba, which bad input should not wait for

    return run(plan, Path(out) if out else None, watch, moment)


def report(run: PathName, data: Any = None) -> str:
    """The HTML page about a run or a saved model. For a run, `data` is only for tables that have moved."""
    from rayident.reports import page

    return page.report(Path(run), data)


def resume(
    run: PathName,
    data: Any = None,
    *,
    extra_time: float | str | None = None,
    extra_evaluations: int | str | None = None,
    test: PathName | None = None,
    engine: str | None = None,
    workers: int | str | None = None,
    address: str | None = None,
    watch: Watcher | None = None,
    deadline: Any = None,
) -> Result:
    """Spend what remains of a run's budget, and any extra. `data` and `test` are only for tables that have moved."""
    moment = read_deadline(deadline)
    from rayident.runs.resuming import Changes, resume_run

    places = {"test": test, "engine": engine, "workers": workers, "address": address}
    return resume_run(Path(run), Changes(data, extra_time, extra_evaluations, places), watch, moment)
