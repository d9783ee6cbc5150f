"""Show a search's progress on standard error: in place on a terminal, and as plain lines elsewhere."""

import datetime
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from rayident.search.progress import Progress, Watcher

from .terminal import printable, tell

_SECONDS_BETWEEN_FRAMES = 0.3
_FEWEST_SECONDS_BETWEEN_LINES, _MOST_SECONDS_BETWEEN_LINES = 2, 600
_LONGEST_FORMULA_IN_A_LINE = 160


@contextmanager
def watching() -> Iterator[Watcher]:
    live = Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
    due, shown = 0.0, -math.inf

    def watch(progress: Progress) -> None:
        nonlocal due, shown
        if progress.seconds < due and progress.seconds > shown:
            return
        shown, best = progress.seconds, printable(progress.describe_best())
        if sys.stderr.isatty():
            due = shown + _SECONDS_BETWEEN_FRAMES
            live.start()
            live.console.show_cursor(True)  # a second Ctrl-C leaves no time to bring it back
            live.update(Group(Text(_status(progress)), Text(best, no_wrap=True, overflow="ellipsis")), refresh=True)
        else:
            due = shown + min(max(shown / 4, _FEWEST_SECONDS_BETWEEN_LINES), _MOST_SECONDS_BETWEEN_LINES)
            cut = "..." * (len(best) > _LONGEST_FORMULA_IN_A_LINE)
            tell(f"{_status(progress)} | {best[:_LONGEST_FORMULA_IN_A_LINE]}{cut}")

    def watch_if_possible(progress: Progress) -> None:
        """A terminal that has been closed must not keep the run from saving."""
        with suppress(OSError):
            watch(progress)

    try:
        yield watch_if_possible
    finally:
        with suppress(OSError):
            live.stop()


def _status(progress: Progress) -> str:
    def clock(seconds: float) -> datetime.timedelta:
        return datetime.timedelta(seconds=round(seconds))

    left = progress.seconds_left
    timing = f"{clock(progress.seconds)} spent" if left is None else f"{clock(left)} left"
    if progress.window is None:
        return f"{timing} | {progress.stage}"
    return (
        f"{timing} | {progress.stage} | window {progress.window[0]}:{progress.window[1]} of {progress.rows} | "
        f"pressure {progress.pressure:.1f} | {progress.rate:,.0f} evaluations/s | error {progress.best_error:.4g}"
    )
