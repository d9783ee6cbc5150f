"""A column's cells as numbers or as text, whatever types Arrow gave to its parts."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayident.data import spelling
from rayident.data.spelling import Mark

Parts = Sequence[pa.ChunkedArray]

_NO_TEXT = pa.chunked_array([], pa.string())


class Numbers(NamedTuple):
    values: NDArray[np.float64]  # NaN for any other cell
    words: pa.ChunkedArray  # the cells that are neither numbers nor known marks of a missing reading
    doubtful: tuple[int, str] | None  # the first row that depends on the decimal mark, and its cell


def is_number_type(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)
    return any(test(kind) for test in tests)


def to_numbers(parts: Parts, mark: Mark | None) -> Numbers:
    chunks: list[pa.Array] = []
    words: list[pa.Array] = []
    doubtful, start = None, 0
    for part in parts:
        if is_number_type(part.type):
            chunks += part.cast(pa.float64(), safe=False).chunks
        else:
            numbers, others, row = _read_numbers(texts := to_texts([part]), mark)
            doubtful = doubtful or (None if row < 0 else (start + row, texts[row].as_py()))
            chunks, words = chunks + numbers.chunks, words + others.chunks
        start += len(part)
    values = pa.chunked_array(chunks, pa.float64()).to_numpy()
    return Numbers(values, pa.chunked_array(words, pa.string()) if words else _NO_TEXT, doubtful)


def to_texts(parts: Parts) -> pa.ChunkedArray:
    """Null where a reading is missing."""
    chunks = []
    for part in parts:
        if pa.types.is_nested(part.type) or pa.types.is_binary(part.type) or pa.types.is_large_binary(part.type):
            part = pa.chunked_array([[None if cell is None else str(cell) for cell in part.to_pylist()]], pa.string())
        texts = pc.if_else(part, "True", "False") if pa.types.is_boolean(part.type) else part.cast(pa.string())
        texts = _normalised(pc.utf8_trim_whitespace(texts), "NFC")
        chunks += _blanked(texts, pc.is_in(texts, pa.array(spelling.MARKERS))).chunks
    return pa.chunked_array(chunks, pa.string())


def _normalised(texts: pa.ChunkedArray, form: str) -> pa.ChunkedArray:
    if pc.all(pc.string_is_ascii(texts)).as_py() is not False:
        return texts
    distinct = pc.unique(texts)
    forms = [text and unicodedata.normalize(form, text) for text in distinct.to_pylist()]  # type: ignore[arg-type]
    return pc.take(pa.chunked_array([forms], pa.string()), pc.index_in(texts, distinct))


def _blanked(texts: pa.ChunkedArray, mask: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(mask, pa.scalar(None, pa.string()), texts)


def _read_numbers(texts: pa.ChunkedArray, mark: Mark | None) -> tuple[pa.ChunkedArray, pa.ChunkedArray, int]:
    """The numbers, the words, and the first doubtful row or -1."""
    own: Mark = mark or "."
    if own == ".":
        try:
            return texts.cast(pa.float64()), _NO_TEXT, -1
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
    return numbers, texts.filter(is_word), pc.index(is_doubtful, True).as_py()
