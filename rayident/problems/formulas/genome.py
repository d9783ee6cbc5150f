"""A genome is a row of nodes: its terms one after another, the most useful first, and then END."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import routine
from rayident.expression.postfix import END, VARIABLE, Nodes, node_type

NODE = node_type(np.float32)
INTERCEPT_SIZE = 1
TERM_OVERHEAD = 3  # the coefficient, its multiplication and the addition


class Prices(NamedTuple):
    """What a node adds to the size."""

    inputs: NDArray[np.int64]  # more than 1 where the printed formula has to spell out an input's scaling
    codes: NDArray[np.int64]


class TableColumns(NamedTuple):
    """The search table: first the inputs, then the targets times the roots of the weights, then those roots."""

    values: NDArray[np.float32]  # (columns, padded rows)
    prices: Prices
    roots: NDArray[np.float32]  # that terms are multiplied by; empty without weights
    gains: NDArray[np.float32]  # (lag, row), that terms are passed through first
    lags: NDArray[np.int64]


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
def term_size(term: Nodes, prices: Prices) -> int:
    """What the term adds to the size of the printed formula."""
    size = TERM_OVERHEAD
    for node in term:
        size += prices.inputs[int(node.value)] if node.code == VARIABLE else prices.codes[node.code]
    return size
