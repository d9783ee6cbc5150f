"""The values of recently used terms, and their sums of products, rung by rung.

A child shares all terms but one with its parent and its siblings, so nearly all that least squares needs is already
here. The bank only saves time: a sum has the same bits whenever it is computed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.blocks import BLOCK_ROWS, aligned_zeros
from rayident.compiled.cache import integer, routine

SLOTS = 64
MOST_TERMS = SLOTS // 2  # of one genome, with their derivatives
_HINTS = 1024


class Bank(NamedTuple):
    keys: NDArray[np.uint64]  # of the term in each slot
    hints: NDArray[np.uint8]  # the slot that a key with these low bits last had
    last_used: NDArray[np.int32]
    evaluated: NDArray[np.int64]  # how many rungs of each slot's values there are
    paired: NDArray[np.int8]  # how many rungs of the products of two slots there are
    spans: NDArray[np.float64]  # of each slot's interval, or NaN until it is asked for
    slopes: NDArray[np.float64]  # (slot, direction, low and high), known once the span is
    values: NDArray[np.float32]  # (slot, row of the window)
    products: NDArray[np.float64]  # (rung, slot, slot), summed from the window's start to the rung's end
    moments: NDArray[np.float64]  # (rung, slot, target) likewise; the last target is the roots of the weights


def new_bank(rows: int, rungs: int, targets: int, directions: int) -> Bank:
    stride = (rows // BLOCK_ROWS + 1) * BLOCK_ROWS + 16  # the extra cache line spreads the slots over the cache's sets
    return Bank(
        np.zeros(SLOTS, np.uint64),
        np.zeros(_HINTS, np.uint8),
        np.zeros(SLOTS, np.int32),
        np.zeros(SLOTS, np.int64),
        np.zeros((SLOTS, SLOTS), np.int8),
        np.zeros(SLOTS),
        np.zeros((SLOTS, directions, 2)),
        aligned_zeros((SLOTS, stride), np.float32),
        np.zeros((rungs, SLOTS, SLOTS)),
        np.zeros((rungs, SLOTS, targets + 1)),
    )


@routine
def clear(bank: Bank) -> None:
    for slot in range(SLOTS):
        bank.keys[slot] = bank.last_used[slot] = 0


@routine
def slot_of(bank: Bank, key: np.uint64, now: int) -> int:
    """The slot of a term. A new one displaces the term that has been idle for longest."""
    hint = key % np.uint64(_HINTS)
    slot = integer(bank.hints[hint])
    if bank.keys[slot] != key:
        oldest = np.int32(2**31 - 1)
        for index in range(SLOTS):
            oldest = min(oldest, np.int32(bank.last_used[index] * SLOTS + index))
        slot = integer(oldest % SLOTS)
        bank.keys[slot], bank.hints[hint], bank.evaluated[slot], bank.spans[slot] = key, slot, 0, np.nan
        for other in range(SLOTS):
            bank.paired[slot, other] = bank.paired[other, slot] = 0
    bank.last_used[slot] = now
    return slot
