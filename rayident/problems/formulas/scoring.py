"""Score genomes by racing: on doubling shares of the window, for as long as they may still win."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import kernel, routine
from rayident.evolution.problem import Race
from rayident.expression.interpreter import Machine, assemble, run
from rayident.expression.postfix import END, Nodes
from rayident.problems.formulas.bank import Bank, clear, dot, slot_of
from rayident.problems.formulas.genome import INTERCEPT_SIZE, Columns, copy_nodes, find_terms, term_size
from rayident.problems.formulas.least_squares import System, clear_row, eliminate, least_pivot, weigh_terms

ROUNDING_ERROR = 1e-11  # added to every error, so that among exact fits the smallest wins
# What is counted, and its weight in the work.
GENOMES, ROWS, NODE_ROWS, PRODUCT_ROWS, PRODUCTS, MATRIX_ENTRIES = range(6)
WORK_WEIGHTS = np.array([600, 0, 0.06, 0.05, 10, 1.5])


class Course(NamedTuple):
    """A window, cut into rungs. The sums run from the window's start to each rung's end."""

    bounds: NDArray[np.int64]  # rows of the table
    target_means: NDArray[np.float64]  # (rung, target)
    scatter: NDArray[np.float64]  # the targets' squares about their means
    margins: NDArray[np.float64]  # how far behind a genome may be, as a share of the error to beat
    parsimony: float


class Terms(NamedTuple):
    """The genome that is being scored."""

    bounds: NDArray[np.int64]
    slots: NDArray[np.int64]
    sizes: NDArray[np.int64]
    spare: Nodes


class Workspace(NamedTuple):
    machine: Machine
    bank: Bank
    system: System
    terms: Terms


class Scores(NamedTuple):
    sizes: NDArray[np.int64]
    keys: NDArray[np.uint64]
    errors: NDArray[np.float64]  # (genome, rung)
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
def _extend_terms(
    work: Workspace, columns: Columns, course: Course, genome: Nodes, count: int, rung: int, counts: NDArray[np.int64]
) -> bool:
    """Bring the terms' values and sums up to this rung. False if a term is not finite."""
    bank, terms, table = work.bank, work.terms, columns.values
    start, stop = course.bounds[rung], course.bounds[rung + 1]
    rows, offset, stride = stop - start, start - course.bounds[0], bank.values.shape[1]
    for term in range(count):
        slot = terms.slots[term]
        at = slot * stride + offset
        if bank.evaluated[slot] == rung:
            nodes = genome[terms.bounds[term] : terms.bounds[term + 1]]
            run(work.machine, assemble(work.machine, nodes, table), start, stop, bank.values[slot, offset:])
            for target in range(bank.moments.shape[2]):
                column = (len(columns.input_sizes) + target) * table.shape[1] + start
                before = bank.moments[rung - 1, slot, target] if rung else 0.0
                bank.moments[rung, slot, target] = before + dot(bank.values, at, table, column, rows)
            bank.evaluated[slot] += 1
            counts[NODE_ROWS] += len(nodes) * rows
            counts[PRODUCTS] += bank.moments.shape[2]
            counts[PRODUCT_ROWS] += bank.moments.shape[2] * rows
        if not np.isfinite(bank.moments[rung, slot, 0]):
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
def _set_up_system(work: Workspace, course: Course, count: int, rung: int, width: int) -> None:
    bank, slots, system = work.bank, work.terms.slots, work.system
    targets, share = course.target_means.shape[1], 1 / (course.bounds[rung + 1] - course.bounds[0])
    products, moments = bank.products[rung], bank.moments[rung]
    for term in range(count):
        slot = slots[term]
        own_sum = moments[slot, targets]
        clear_row(system, term, width)
        for later in range(term, count):
            system.matrix[term, later] = products[slot, slots[later]] - own_sum * share * moments[slots[later], targets]
        for target in range(targets):
            system.matrix[term, count + target] = moments[slot, target] - own_sum * course.target_means[rung, target]
        system.least_pivots[term] = least_pivot(system.matrix[term, term], products[slot, slot])


@routine
def _mean_square(course: Course, rung: int, explained: float) -> float:
    return max(course.scatter[rung] - explained, 0.0) / (course.bounds[rung + 1] - course.bounds[0]) + ROUNDING_ERROR


@routine
def _tidy(work: Workspace, course: Course, genome: Nodes, count: int) -> bool:
    """Sort the terms by what they save for their size, and drop the last if it does not pay. True if one went."""
    terms, worth = work.terms, work.system.worth
    rung, targets = len(course.scatter) - 1, course.target_means.shape[1]
    _set_up_system(work, course, count, rung, 2 * count + targets)
    explained = weigh_terms(work.system, count, targets)
    for term in range(count):
        ratio = _mean_square(course, rung, explained - worth[term]) / _mean_square(course, rung, explained)
        worth[term] = np.log(ratio) / terms.sizes[term]
    copy_nodes(genome[: terms.bounds[count]], terms.spare, np.int64(0))
    stop, dropped = np.int64(0), False
    for place in range(count):
        best = 0
        for term in range(count):
            if worth[term] > worth[best]:
                best = term
        dropped = place == count - 1 and place > 0 and worth[best] <= course.parsimony
        if not dropped:
            stop = copy_nodes(terms.spare[terms.bounds[best] : terms.bounds[best + 1]], genome, stop)
        worth[best] = -np.inf
    genome[stop].code = END
    return dropped


@kernel
def score(work: Workspace, columns: Columns, course: Course, genomes: Nodes, race: Race, scores: Scores) -> None:
    """Errors are mean squares, times a penalty for size. A genome that wins its race is tidied in place."""
    terms, counts = work.terms, scores.counts
    last, targets = len(course.scatter) - 1, course.target_means.shape[1]
    clear(work.bank)
    for index in range(len(genomes)):
        genome, errors, thresholds = genomes[index], scores.errors[index], race.thresholds[index]
        has_won, rows_read = False, 0
        while True:
            count = find_terms(genome, terms.bounds)
            size, key = INTERCEPT_SIZE, np.uint64(0)
            for term in range(count):
                nodes = genome[terms.bounds[term] : terms.bounds[term + 1]]
                term_key = _term_key(nodes)
                terms.slots[term] = slot_of(work.bank, term_key, index + 1)
                terms.sizes[term] = term_size(nodes, columns.input_sizes)
                size, key = size + terms.sizes[term], key + term_key
            scores.sizes[index], scores.keys[index] = size, key
            records, penalty = race.records[min(size, len(race.records) - 1)], np.exp(course.parsimony * size)

            for rung in range(last + 1 if count else 0):
                rows_read = max(rows_read, course.bounds[rung + 1] - course.bounds[0])
                if not _extend_terms(work, columns, course, genome, count, rung, counts):
                    break
                _set_up_system(work, course, count, rung, count + targets)
                explained = eliminate(work.system, count, targets, count + targets)
                errors[rung] = _mean_square(course, rung, explained) * penalty
                counts[MATRIX_ENTRIES] += count * (count + targets)
                bar = thresholds if thresholds[last] > records[last] else records
                if not has_won and errors[rung] > bar[rung] + course.margins[rung] * bar[last]:
                    break
            has_won = has_won or errors[last] < max(thresholds[last], records[last])
            if not (has_won and count > 1 and _tidy(work, course, genome, count)):
                break
        counts[GENOMES] += 1
        counts[ROWS] += rows_read
