"""rayident fit"""

from typing import Any

from .options import AsJson, Config, Data, Deadline, DryRun, Out, with_settings
from .searching import Request, start


@with_settings
def fit(
    data: Data,
    out: Out = None,
    config: Config = None,
    deadline: Deadline = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find formulas that predict a column.

    Example: rayident fit plant.csv -t NOX --test 0.2 --time-limit 30s
    """
    start("fit", Request(data, out, config, deadline, dry_run, as_json, options))
