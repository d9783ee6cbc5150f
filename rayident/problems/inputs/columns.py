"""Some rows of the selection table, and the functions of single inputs from which trends are built."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros, dot
from rayident.compiled.cache import kernel
from rayident.problems.inputs.surface import Floats

Subset = tuple[int, ...]  # of candidates, in rising order

_HIGHEST_DEGREE = 16


class TableShape(NamedTuple):
    """The selection table has each candidate's values, then its ranks from -1 to 1, then the targets and ones."""

    candidates: int
    rows: int


class CandidateColumns:
    """Rows in the order of time. Whatever it hands out is padded with zeros to whole blocks."""

    def __init__(self, table: Floats, layout: TableShape, chosen: NDArray[np.intp] | None = None) -> None:
        self._table, self.candidates = table, layout.candidates
        self._chosen = slice(layout.rows) if chosen is None else chosen
        self.rows = layout.rows if chosen is None else len(chosen)
        self.degree = min(round(1.1 * self.rows ** (1 / 3)), _HIGHEST_DEGREE)
        self.targets = self._gather(range(2 * self.candidates, len(table) - 1))

    def head(self, rows: int) -> "CandidateColumns":
        """The table's first rows."""
        return CandidateColumns(self._table, TableShape(self.candidates, min(rows, self.rows)))

    def zeros(self, *shape: int) -> Floats:
        return aligned_zeros((*shape, -(-self.rows // BLOCK_ROWS) * BLOCK_ROWS), np.float32)

    def values(self, inputs: Sequence[int]) -> Floats:
        return self._gather(inputs)

    def factors(self, inputs: Sequence[int], degree: int) -> Floats:
        """(input, degree, row): the value itself at degree 0, then Legendre's polynomials of the rank, standardised."""
        out = self.zeros(len(inputs), degree + 1)
        _expand(self.values(inputs), self._gather([self.candidates + index for index in inputs]), self.rows, out)
        return out

    def _gather(self, indices: Sequence[int]) -> Floats:
        out = self.zeros(len(indices))
        for place, index in enumerate(indices):
            out[place, : self.rows] = self._table[index][self._chosen]
        return out


@kernel
def _expand(values: Floats, ranks: Floats, rows: int, out: Floats) -> None:
    ones = np.zeros(out.shape[2], np.float32)
    for row in range(rows):
        ones[row] = 1
    for index in range(len(values)):
        own, value, rank = out[index], values[index], ranks[index]
        for degree in range(len(own)):
            new = own[degree]
            if degree < 2:
                source = rank if degree else value
                for row in range(rows):
                    new[row] = source[row]
                continue
            last, earlier = own[degree - 1], own[degree - 2] if degree > 2 else ones
            rise, fall = np.float32(2 - 1 / degree), np.float32(1 - 1 / degree)
            for row in range(rows):
                new[row] = rise * rank[row] * last[row] - fall * earlier[row]
        for degree in range(len(own)):
            new = own[degree]
            mean, square = dot(new, 0, ones, 0, rows) / rows, dot(new, 0, new, 0, rows) / rows
            scale = np.float32((square - mean**2) ** -0.5 if square - mean**2 > 1e-6 * square else 0.0)
            for row in range(rows):
                new[row] = (new[row] - np.float32(mean)) * scale
