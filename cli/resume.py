"""rayident resume"""

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import AsJson, Deadline, with_settings
from .searching import follow, to_moment


@with_settings
def resume(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    extra_time: Annotated[str | None, typer.Option(metavar="TIME", help="Add to the time limit: 10m, 2h.")] = None,
    extra_evaluations: Annotated[int | None, typer.Option(metavar="N", help="Add to the evaluations.")] = None,
    data: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Where the data are now.")] = None,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="Where the test file is now.")] = None,
    deadline: Deadline = None,
    as_json: AsJson = False,
    **machines: Any,
) -> None:
    """Spend what remains of a run's budget. Machines that are not given stay as they were.

    Example: rayident resume runs/plant --extra-time 1h
    """
    moment = to_moment(deadline)
    from rayident import api

    changes: dict[str, Any] = {
        "extra_time": extra_time,
        "extra_evaluations": extra_evaluations,
        "test": test,
    } | machines
    follow(lambda watch: api.resume(run, data or None, watch=watch, deadline=moment, **changes), as_json)
