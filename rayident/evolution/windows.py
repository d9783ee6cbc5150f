"""The rows that a search looks at, window by window."""

from typing import NamedTuple

from rayident.settings.evolution import EvolutionSettings

_FEWEST_ROWS = 10


class Window(NamedTuple):
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


def plan_windows(rows: int, settings: EvolutionSettings) -> list[Window]:
    """The window grows from its first size to its largest, then slides until it holds the last row."""
    everything = Window(0, rows)
    if settings.sliding_window == "off":
        return [everything]
    first, step, largest = (max(round(share * rows), min(_FEWEST_ROWS, rows)) for share in settings.sliding_window)
    stops = [*range(first, rows - step // 100, step), rows]  # rounding must not add a window for a row or two
    windows = [Window(max(stop - largest, 0), stop) for stop in stops]
    return [*windows, everything] if settings.last_window == "all" and windows[-1] != everything else windows
