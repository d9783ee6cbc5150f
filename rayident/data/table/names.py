"""Which columns a list of names, globs and @files means."""

import fnmatch
from collections.abc import Iterable, Iterator
from pathlib import Path

from rayident.data.table.table import Table
from rayident.errors import InputError


def match_columns(patterns: Iterable[str], table: Table, more_names: Iterable[str] = ()) -> set[str]:
    """A column's exact name always wins, even if it has a comma or a bracket in it."""
    names = {*table.names, *more_names}
    return {name for line in _lines(patterns, table) for name in _expand(line, names, table)}


def _expand(pattern: str, names: set[str], table: Table) -> Iterator[str]:
    if pattern in names:
        yield pattern
    elif "," in pattern:
        for part in filter(None, map(str.strip, pattern.split(","))):
            yield from _expand(part, names, table)
    elif matches := fnmatch.filter(table.names, pattern):
        yield from matches
    else:
        yield table.recordings[0].require(pattern)


def named_exactly(patterns: Iterable[str], table: Table) -> set[str]:
    """Without those that only a glob matches."""
    parts = (part for line in _lines(patterns, table) for part in ([line] if table.find(line) else line.split(",")))
    return {name for part in parts if (name := table.find(part))}


def _lines(patterns: Iterable[str], table: Table) -> Iterator[str]:
    for pattern in patterns:
        yield from _read_lines(Path(pattern[1:])) if pattern.startswith("@") and not table.find(pattern) else [pattern]


def _read_lines(path: Path) -> list[str]:
    try:
        return list(filter(None, map(str.strip, path.read_text("utf-8-sig").splitlines())))
    except OSError as error:
        raise InputError(f"The list of columns {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The list of columns {path} is not UTF-8 text.") from None
