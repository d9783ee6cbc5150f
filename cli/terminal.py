"""Write text for people. Users' names and labels are never read as markup or as control codes."""

import contextlib
import logging
import sys
from collections.abc import Sequence


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def tell(message: str) -> None:
    """Messages go to standard error. A search must not end because nobody reads them any more."""
    with contextlib.suppress(OSError):
        print(printable(message), file=sys.stderr, flush=True)


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def figure(number: float | None, style: str = ".4g") -> str:
    return "undefined" if number is None else format(number, style)


def print_table(rows: Sequence[Sequence[object]], left: Sequence[int] = (0,)) -> None:
    """Print aligned columns. The last cell of a row may be as long as it likes, so that a formula stays on one line."""
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        cells = (cell.ljust(widths[k]) if k in left else cell.rjust(widths[k]) for k, cell in enumerate(row))
        print("  " + "  ".join(cells).rstrip())
