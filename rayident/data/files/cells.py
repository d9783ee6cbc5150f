"""A column's cells as numbers or as text, whatever types Arrow gave to its parts."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data.files import spelling
from rayident.data.files.spelling import Mark

Parts = Sequence[pa.ChunkedArray]

_NO_TEXT = pa.chunked_array([], pa.string())
_WORDS_TO_LOOK_AT = 20


class Numbers(NamedTuple):
    values: NDArray[np.float64]  # NaN for any other cell
    words: pa.ChunkedArray = _NO_TEXT  # the cells that are neither numbers nor known marks of a missing reading
    doubtful: tuple[int, str] | None = None  # the first row that depends on the decimal mark, and its cell
    unit: str = ""  # that all numbers were written with


def is_number_type(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)
    return any(test(kind) for test in tests)


def to_numbers(parts: Parts, mark: Mark | None) -> Numbers:
    if all(is_number_type(part.type) for part in parts):
        chunks = [chunk for part in parts for chunk in part.cast(pa.float64(), safe=False).chunks]
        return Numbers(pa.chunked_array(chunks, pa.float64()).to_numpy())
    found = [
        to_numbers([part], mark) if is_number_type(part.type) else _read_quantities(to_texts([part]), mark)
        for part in parts
    ]
    if has_one_unit(found):
        return joined_numbers(found)
    pairs = zip(found, parts, strict=True)
    return joined_numbers([_read_numbers(to_texts([part]), mark) if own.unit else own for own, part in pairs])


def has_one_unit(parts: Sequence[Numbers]) -> bool:
    """Or none. Zero needs no unit."""
    if not any(part.unit for part in parts):
        return True
    return len({part.unit for part in parts if part.unit or np.nan_to_num(part.values).any()}) == 1


def joined_numbers(parts: Sequence[Numbers]) -> Numbers:
    if len(parts) == 1:
        return parts[0]
    start, doubtful = 0, None
    for part in parts:
        if part.doubtful and not doubtful:
            doubtful = start + part.doubtful[0], part.doubtful[1]
        start += len(part.values)
    words = pa.chunked_array([chunk for part in parts for chunk in part.words.chunks], pa.string())
    return Numbers(np.concatenate([part.values for part in parts]), words, doubtful, max(part.unit for part in parts))


def to_texts(parts: Parts, markers: Collection[str] = spelling.MARKERS) -> pa.ChunkedArray:
    """Null where a cell is one of the `markers` of a missing reading."""
    chunks = []
    for part in parts:
        texts = _normalised(pc.utf8_trim_whitespace(as_strings(part)), "NFC")
        chunks += _blanked(texts, pc.is_in(texts, pa.array(markers, pa.string()))).chunks
    return pa.chunked_array(chunks, pa.string())


def as_strings(part: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells of any type. Those that Arrow cannot spell, such as lists, bytes and UUIDs, are spelled by Python."""
    if pa.types.is_boolean(part.type):
        return pc.if_else(part, "True", "False")
    if not isinstance(part.type, pa.BaseExtensionType):
        try:
            return part.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            pass
    return pa.chunked_array([[None if cell is None else str(cell) for cell in part.to_pylist()]], pa.string())


def _normalised(texts: pa.ChunkedArray, form: str) -> pa.ChunkedArray:
    if pc.all(pc.string_is_ascii(texts)).as_py() is not False:
        return texts
    distinct = pc.unique(texts)
    forms = [text and unicodedata.normalize(form, text) for text in distinct.to_pylist()]  # type: ignore[arg-type]
    return pc.take(pa.chunked_array([forms], pa.string()), pc.index_in(texts, distinct))


def _blanked(texts: pa.ChunkedArray, mask: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(mask, pa.scalar(None, pa.string()), texts)


def _read_quantities(texts: pa.ChunkedArray, mark: Mark | None) -> Numbers:
    """Cells such as 45% or 6 kg are numbers, if no other number has another unit or none."""
    plain = _read_numbers(texts, mark)
    units = (spelling.split_unit(word)[1] for word in plain.words[:_WORDS_TO_LOOK_AT].to_pylist())
    unit = next(filter(None, units), "")
    if not unit or np.nan_to_num(plain.values).any():
        return plain
    space, written = r"[\s\x{a0}\x{202f}]?", re.escape(unit)
    bare = pc.replace_substring_regex(texts, rf"^([-+(]?){written}{space}|{space}{written}$", r"\1")
    numbers = _read_numbers(bare, mark)
    has_other_units = pc.any(pc.match_substring_regex(numbers.words, r"^[^<>≤≥]*\d")).as_py()
    return plain if has_other_units else numbers._replace(unit=unit)


def _read_numbers(texts: pa.ChunkedArray, mark: Mark | None) -> Numbers:
    own: Mark = mark or "."
    if own == ".":
        try:
            return Numbers(texts.cast(pa.float64()).to_numpy())
        except pa.ArrowInvalid:
            pass
    plain = pc.utf8_lower(pc.replace_substring_regex(_normalised(texts, "NFKC"), spelling.MINUS_SIGNS, "-"))
    for pattern in spelling.NEGATIVES:
        plain = pc.replace_substring_regex(plain, pattern, r"-\1")
    for word, digit in spelling.TRUTHS.items():
        plain = pc.if_else(pc.equal(plain, word), digit, plain)
    fits = pc.match_substring_regex(plain, spelling.number_pattern(own))
    fits_the_other = pc.match_substring_regex(plain, spelling.number_pattern("," if own == "." else "."))
    is_doubtful = pc.and_(fits_the_other, pc.invert(fits) if mark else pc.match_substring(plain, ","))
    digits = pc.replace_substring_regex(_blanked(plain, pc.invert(fits)), spelling.GROUPING[own], "")
    is_word = pc.invert(pc.or_(pc.or_(fits, fits_the_other), pc.is_in(plain, pa.array(spelling.STATUSES))))
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    row = pc.index(is_doubtful, True).as_py()
    return Numbers(numbers.to_numpy(), texts.filter(is_word), None if row < 0 else (row, texts[row].as_py()))
