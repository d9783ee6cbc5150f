"""The errors that users see. Each message names the cause and what to do about it."""

import difflib
from collections.abc import Iterable
from typing import Any

_MOST_NAMES_SHOWN = 30


class InputError(ValueError):
    """The data, a formula or a setting cannot be used."""


class RunError(RuntimeError):
    """A run with good input failed."""


class Interrupted(KeyboardInterrupt):
    """A signal ended a search early. `result` has what it had found, and its folder is saved."""

    def __init__(self, result: Any, signal: int) -> None:
        super().__init__("The search was interrupted. The `result` of this exception has its models.")
        self.result, self.signal = result, signal


def listing(names: Iterable[object]) -> str:
    shown = [repr(name) for name in names]
    hidden = len(shown) - _MOST_NAMES_SHOWN
    return ", ".join(shown[:_MOST_NAMES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(by_folded.values())}."
