"""Which columns a list of names, globs and @files means."""

import fnmatch
from collections.abc import Iterable, Iterator
from pathlib import Path

from rayident.data.table import Table, unknown_column
from rayident.errors import InputError


def match_columns(patterns: Iterable[str], table: Table, more_names: Iterable[str] = ()) -> set[str]:
    """A column's exact name always wins, even if it has a comma or a bracket in it."""
    names = {*table.names, *more_names}

    def expand(pattern: str) -> Iterator[str]:
        if pattern in names:
            yield pattern
        elif "," in pattern:
            for part in filter(None, map(str.strip, pattern.split(","))):
                yield from expand(part)
        elif matches := [name for name in table.names if fnmatch.fnmatchcase(name, pattern)]:
            yield from matches
        else:
            raise InputError(unknown_column(pattern, table.recordings[0]))

    def lines(pattern: str) -> list[str]:
        return _read_lines(Path(pattern[1:])) if pattern.startswith("@") and pattern not in names else [pattern]

    return {name for pattern in patterns for line in lines(pattern) for name in expand(line)}


def _read_lines(path: Path) -> list[str]:
    try:
        return list(filter(None, map(str.strip, path.read_text("utf-8-sig").splitlines())))
    except OSError as error:
        raise InputError(f"The list of columns {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The list of columns {path} is not UTF-8 text.") from None
