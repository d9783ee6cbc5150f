"""The errors that users see. Each message names the cause and what to do about it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_MOST_NAMES_SHOWN = 30


class InputError(ValueError):
    """The data, a formula or a setting cannot be used."""


class MissingExtra(InputError, ImportError):
    pass


class RunError(RuntimeError):
    """A run with good input failed."""


class WorkersLost(RunError):
    """The run can go on from its last checkpoint."""

    def __init__(self, cause: str, is_out_of_memory: bool = False) -> None:
        super().__init__(cause)
        self.is_out_of_memory = is_out_of_memory


class WorkersJoined(Exception):
    """The run should go on from the checkpoint that it has just made, with its islands dealt out anew."""


class Interrupted(KeyboardInterrupt):
    """A signal ended a search early. `result` has what it had found, if anything, and the folder `run` is saved."""

    def __init__(self, result: Any, signal: int, run: Any) -> None:
        super().__init__("The search was interrupted. The `result` of this exception has its models.")
        self.result, self.signal, self.run = result, signal, run


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs the package {error.name}, which comes with the extra {extra!r}. Install it with: "
            f"pip install 'rayident[{extra}]', or in a checkout: pip install '.[{extra}]'"
        ) from None


def printable_reason(error: Exception) -> str:
    """A library's message, which may quote any bytes of a file, as part of a sentence."""
    return "".join(letter for letter in str(error)[:200] if letter.isprintable()).rstrip(".")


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
