"""rayident report"""

from pathlib import Path
from typing import Annotated

import typer

from .models import writing
from .terminal import printable


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Default: report.html in the run's folder.")
    ] = None,
    data: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Where the data are now.")] = None,
) -> None:
    """Write one self-contained HTML page about a run.

    Example: rayident report runs/plant --out plant.html
    """
    import rayident

    page, out = rayident.report(run, data or None), out or run / "report.html"
    with writing(out, [run, *(data or ())]) as file:
        file.write(page.encode())
    print(printable(f"Saved in {out}"))
