"""rayident fit"""

from pathlib import Path
from typing import Annotated, Any

import typer

from rayident.errors import Interrupted
from rayident.settings import read_settings

from .options import AsJson, Config, with_settings


@with_settings
def fit(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="CSV or Parquet files with the same columns.")],
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="A new folder. Default: one under runs/.")] = None,
    config: Config = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the rows, inputs and settings, and stop.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find formulas that predict a column.

    Example: rayident fit plant.csv -t NOX --test 0.2 --time-limit 30s
    """
    settings = read_settings(options, config, engine="ray")
    from rayident import pipeline
    from rayident.runs.folder import new_folder_name

    from .dry_run import print_plan
    from .live import watching
    from .summary import print_result

    if dry_run:
        print_plan(*pipeline.plan(data, settings, out), as_json)
        return
    try:
        with watching() as watch:
            result = pipeline.run_fit(data, settings, out or new_folder_name(data[0].name.split(".")[0]), watch)
    except Interrupted as interruption:
        print_result(interruption.result, as_json)
        raise typer.Exit(128 + interruption.signal) from None
    print_result(result, as_json)
