"""Class labels: the user's own spelling and type, and an index for each."""

import json
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data.files.spelling import TRUTHS
from rayident.data.table.table import Table

Label: TypeAlias = bool | int | float | str


def read_classes(table: Table, name: str, known: Sequence[Label] = ()) -> tuple[list[Label], NDArray[np.intp]]:
    """The labels, with the `known` ones first, and each row's index into them, which is -1 where it has none."""
    texts = table.in_order(table.column(name).texts())
    distinct = pc.unique(texts).drop_null()
    spellings = distinct.to_pylist()
    found = [text == "True" for text in spellings] if table.column(name).is_boolean else _typed(_unified(spellings))
    if known:
        # The same class may be 1 in one file and 1.0 in another, or True and TRUE.
        by_text, by_meaning = {str(label): label for label in known}, {_meaning(label): label for label in known}
        found = [by_text.get(str(label), by_meaning.get(_meaning(label), label)) for label in found]
    labels = [*known, *sorted({*found} - {*known}, key=_order)]
    places = {label: place for place, label in enumerate(labels)}
    return labels, np.array([*map(places.get, found), -1])[pc.index_in(texts, distinct).fill_null(-1).to_numpy()]


def _unified(spellings: list[str]) -> list[str]:
    """1 and 1.0 are one class, as are True and TRUE. The shortest spelling stands for all."""
    keys = [
        _meaning(text) if isinstance(_meaning(text), float) or text.casefold() in TRUTHS else text for text in spellings
    ]
    shortest: dict[float | str, str] = {}
    for key, text in sorted(zip(keys, spellings, strict=True), key=lambda pair: (len(pair[1]), pair[1])):
        shortest.setdefault(key, text)
    return [shortest[key] for key in keys]


def _typed(spellings: list[str]) -> list[Label]:
    """Numbers, if they are all of one type and print as they were written."""
    if all(isinstance(_meaning(text), float) for text in spellings):
        try:
            numbers = [json.loads(text) for text in spellings]
        except ValueError:
            return [*spellings]
        if list(map(str, numbers)) == spellings and len(set(map(type, numbers))) == 1:
            return numbers
    return [*spellings]


def _meaning(label: Label) -> float | str:
    try:
        number = float(str(label).replace("_", "?"))  # Python would read 1_0 as 10
    except ValueError:
        number = math.nan
    return number if abs(number) < 2**53 else str(label).casefold()


def _order(label: Label) -> tuple[bool, float | str, str]:
    meaning = _meaning(label)
    return isinstance(meaning, str), meaning, str(label)
