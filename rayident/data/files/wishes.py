"""What a command knows of a table before it is read."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from rayident.settings.reading import Reading


class Memory(NamedTuple):
    """What a model knows of its training data. It only settles what a new file leaves open."""

    reading: Reading = Reading.model_construct()
    columns: Collection[str] = ()  # that the model reads
    ranges: Mapping[str, tuple[float, float]] = {}  # of each numeric column, by its name in lower case
    texts: Mapping[str, Collection[str]] = {}  # the levels or labels of each text column, likewise


class Wishes(NamedTuple):
    reading: Reading  # as the user gave it
    names: Collection[str] = ()  # that the header should have
    as_text: Collection[str] | None = ()  # the columns that keep their spelling; None for all
    memory: Memory = Memory()

    def names_found_in(self, cells: Collection[str]) -> int:
        return len({name.casefold() for name in self.names} & {cell.strip().casefold() for cell in cells})
