"""rayident report"""

from pathlib import Path
from typing import Annotated

import typer

from .models import writing
from .terminal import printable


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or a model.json.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Default: report.html in the run's folder, or beside the model."),
    ] = None,
    data: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Where the data are now.")] = None,
) -> None:
    """Write one self-contained HTML page about a run or a model.

    Example: rayident report runs/plant --out plant.html
    """
    import rayident

    if not out:
        out = run / "report.html" if run.is_dir() else run.with_suffix(".html")
    page = rayident.report(run, data or None)
    with writing(out, [run, *(data or ())]) as file:
        file.write(page.encode())
    print(printable(f"Saved in {out}"))
