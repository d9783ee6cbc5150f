"""A genome is a row of nodes: its terms one after another, the most useful first, and then END."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import routine
from rayident.expression.postfix import END, SIZE, VARIABLE, Nodes, node_type

NODE = node_type(np.float32)
INTERCEPT_SIZE = 1
TERM_OVERHEAD = 3  # the coefficient, its multiplication and the addition


class Columns(NamedTuple):
    """The search table: first the inputs, then the targets, then a column of ones."""

    values: NDArray[np.float32]  # (columns, padded rows)
    input_sizes: NDArray[np.int64]  # of each input in the printed formula, where its scaling is written out


@routine
def find_terms(genome: Nodes, bounds: NDArray[np.int64]) -> int:
    """Count the terms. Term k is genome[bounds[k]:bounds[k + 1]]."""
    used = 0
    while genome[used].code != END:
        used += 1
    count, stop = 0, used
    while stop:
        count, stop = count + 1, stop - genome[stop - 1].length
    bounds[count] = used
    for term in range(count - 1, -1, -1):
        bounds[term] = bounds[term + 1] - genome[bounds[term + 1] - 1].length
    return count


@routine
def term_size(term: Nodes, input_sizes: NDArray[np.int64]) -> int:
    """What the term adds to the size of the printed formula."""
    size = TERM_OVERHEAD
    for node in term:
        size += input_sizes[int(node.value)] if node.code == VARIABLE else SIZE[node.code]
    return size
