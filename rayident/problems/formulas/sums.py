"""From a genome's terms to their least-squares system, by way of the bank."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.blocks import dot
from rayident.compiled.cache import routine
from rayident.expression.feedback import propagate
from rayident.expression.interpreter import Machine, assemble, run
from rayident.expression.postfix import Nodes
from rayident.problems.formulas.bank import Bank, slot_of
from rayident.problems.formulas.genome import INTERCEPT_SIZE, TableColumns, find_terms, term_size
from rayident.problems.formulas.normal_equations import System, clear_row, eliminate, least_pivot

ROUNDING_ERROR = 1e-11  # added to every error, so that among exact fits the smallest wins
# What is counted, and its weight in the work: nanoseconds, fitted to the times of real epochs.
GENOMES, ROWS, NODE_ROWS, PRODUCT_ROWS, PRODUCTS, MATRIX_ENTRIES, TERMS, INTERVAL_NODES, FEEDBACK_ROWS = range(9)
WORK_WEIGHTS = np.array([2800, 0, 0.06, 0.125, 21, 1.6, 0, 460, 1])
WORK_OF_A_BATCH = 280_000


class Rungs(NamedTuple):
    """A window, cut into rungs. The sums run from the window's start to each rung's end."""

    bounds: NDArray[np.int64]  # rows of the table
    masses: NDArray[np.float64]  # the sum of the weights
    target_means: NDArray[np.float64]  # (rung, target)
    scatter: NDArray[np.float64]  # the targets' squares about their means
    margins: NDArray[np.float64]  # how far behind a genome may be, as a share of the error to beat
    no_bar: NDArray[np.float64]  # inf at every rung
    parsimony: float
    tunes: bool


class TermSlots(NamedTuple):
    """The genome that was laid out last."""

    bounds: NDArray[np.int64]
    slots: NDArray[np.int64]
    sizes: NDArray[np.int64]


class Workspace(NamedTuple):
    columns: TableColumns
    machine: Machine
    bank: Bank
    system: System
    terms: TermSlots
    counts: NDArray[np.int64]


@routine
def _term_key(term: Nodes) -> np.uint64:
    key = np.uint64(0)
    for node in term:
        word = np.uint64(node.code) << np.uint64(32) | np.uint64(np.float32(node.value).view(np.uint32))
        key = (key ^ word) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return key


@routine
def lay_out(work: Workspace, genome: Nodes) -> tuple[int, int, np.uint64]:
    """Give each term its slot in the bank. Returns the number of terms, and the genome's size and key."""
    terms = work.terms
    count, size, key = find_terms(genome, terms.bounds), INTERCEPT_SIZE, np.uint64(0)
    work.counts[TERMS] += count
    for term in range(count):
        nodes = genome[terms.bounds[term] : terms.bounds[term + 1]]
        term_key = _term_key(nodes)
        terms.slots[term] = slot_of(work.bank, term_key, work.counts[TERMS])
        terms.sizes[term] = term_size(nodes, work.columns.prices)
        size, key = size + terms.sizes[term], key + term_key
    return count, size, key


@routine
def _weigh(values: NDArray[np.float32], roots: NDArray[np.float32]) -> None:
    for row in range(len(roots)):
        values[row] *= roots[row]


@routine
def extend_sums(work: Workspace, rungs: Rungs, genome: Nodes, count: int, rung: int, needed: int) -> bool:
    """Bring the terms' values and sums from the rung before up to this one. False if a `needed` term is not finite."""
    bank, terms, table, counts = work.bank, work.terms, work.columns.values, work.counts
    start, stop = rungs.bounds[rung], rungs.bounds[rung + 1]
    rows, offset, stride = stop - start, start - rungs.bounds[0], bank.values.shape[1]
    for term in range(count):
        slot = terms.slots[term]
        at = slot * stride + offset
        if bank.evaluated[slot] == rung:
            nodes = genome[terms.bounds[term] : terms.bounds[term + 1]]
            run(work.machine, assemble(work.machine, nodes, table), start, stop, bank.values[slot, offset:])
            if len(work.columns.lags):
                propagate(bank.values[slot, :rows], work.columns.gains, work.columns.lags)
                counts[FEEDBACK_ROWS] += rows * (len(work.columns.lags) + 2)
            _weigh(bank.values[slot, offset:], work.columns.roots[start:stop])
            for target in range(bank.moments.shape[2]):
                column = (len(work.columns.prices.inputs) + target) * table.shape[1] + start
                before = bank.moments[rung - 1, slot, target] if rung else 0.0
                bank.moments[rung, slot, target] = before + dot(bank.values, at, table, column, rows)
            bank.evaluated[slot] += 1
            counts[NODE_ROWS] += len(nodes) * rows
            counts[PRODUCTS] += bank.moments.shape[2]
            counts[PRODUCT_ROWS] += bank.moments.shape[2] * rows
        if term < needed and not np.isfinite(bank.moments[rung, slot, 0]):
            return False
        for other in terms.slots[: term + 1]:
            if bank.paired[slot, other] == rung:
                before = bank.products[rung - 1, slot, other] if rung else 0.0
                product = before + dot(bank.values, at, bank.values, other * stride + offset, rows)
                bank.products[rung, slot, other] = bank.products[rung, other, slot] = product
                bank.paired[slot, other] = bank.paired[other, slot] = rung + 1
                counts[PRODUCTS] += 1
                counts[PRODUCT_ROWS] += rows
    return True


@routine
def set_up_system(work: Workspace, rungs: Rungs, count: int, rung: int, width: int) -> None:
    bank, slots, system = work.bank, work.terms.slots, work.system
    targets, share = rungs.target_means.shape[1], 1 / rungs.masses[rung]
    products, moments = bank.products[rung], bank.moments[rung]
    for term in range(count):
        slot = slots[term]
        own_sum = moments[slot, targets]
        clear_row(system, term, width)
        for later in range(term, count):
            system.matrix[term, later] = products[slot, slots[later]] - own_sum * share * moments[slots[later], targets]
        for target in range(targets):
            system.matrix[term, count + target] = moments[slot, target] - own_sum * rungs.target_means[rung, target]
        system.least_pivots[term] = least_pivot(system.matrix[term, term], products[slot, slot])
    work.counts[MATRIX_ENTRIES] += count * width


@routine
def mean_square(rungs: Rungs, rung: int, explained: float) -> float:
    return max(rungs.scatter[rung] - explained, 0.0) / (rungs.bounds[rung + 1] - rungs.bounds[0]) + ROUNDING_ERROR


@routine
def error_at(work: Workspace, rungs: Rungs, count: int, rung: int) -> float:
    """The mean square error of the best weighted sum of the terms, whose sums must have reached the rung."""
    targets = rungs.target_means.shape[1]
    set_up_system(work, rungs, count, rung, count + targets)
    return mean_square(rungs, rung, eliminate(work.system, count, targets, count + targets, count, 0.0))
