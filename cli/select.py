"""rayident select"""

from typing import Any

from .options import AsJson, Config, Data, Deadline, DryRun, Out, with_settings
from .searching import Request, start


@with_settings
def select(
    data: Data,
    out: Out = None,
    config: Config = None,
    deadline: Deadline = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find the inputs that matter for a column.

    Example: rayident select plant.csv -t NOX --lags 0:10
    """
    start("select", Request(data, out, config, deadline, dry_run, as_json, options))
