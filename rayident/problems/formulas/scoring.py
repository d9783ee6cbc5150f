"""Score genomes by racing: on doubling shares of the window, for as long as they may still win."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.cache import integer, kernel, routine
from rayident.evolution.problem import Race
from rayident.expression.postfix import END, Nodes, copy_nodes
from rayident.problems.formulas.bank import clear
from rayident.problems.formulas.normal_equations import weigh_terms
from rayident.problems.formulas.shape import Shape, shape_penalty
from rayident.problems.formulas.sums import (
    GENOMES,
    ROWS,
    Rungs,
    Workspace,
    error_at,
    extend_sums,
    lay_out,
    mean_square,
    set_up_system,
)
from rayident.problems.formulas.tuning import Tuner, TuningJob, tune

Errors = NDArray[np.float64]  # at each rung

_ONE_IN_MANY = 10  # children is tuned before it races, in case only its constants are wrong
_EARLY_STEPS, _WINNER_STEPS, _RECORD_STEPS = 2, 2, 3


class GenomeScores(NamedTuple):
    sizes: NDArray[np.int64]
    keys: NDArray[np.uint64]
    errors: NDArray[np.float64]  # (genome, rung)
    plain: NDArray[np.float64]  # of the last genome that was scored in full, without penalties


@routine
def _tidy(work: Workspace, rungs: Rungs, genome: Nodes, spare: Nodes, count: int) -> bool:
    """Sort the terms by what they save for their size, and drop the last if it does not pay. True if so."""
    terms, worth, rung = work.terms, work.system.worth, len(rungs.scatter) - 1
    targets = rungs.target_means.shape[1]
    set_up_system(work, rungs, count, rung, 2 * count + targets)
    explained = weigh_terms(work.system, count, targets)
    for term in range(count):
        ratio = mean_square(rungs, rung, explained - worth[term]) / mean_square(rungs, rung, explained)
        worth[term] = np.log(ratio) / terms.sizes[term]
    copy_nodes(genome[: terms.bounds[count]], spare, integer(0))
    stop, dropped = integer(0), False
    for place in range(count):
        best = 0
        for term in range(count):
            if worth[term] > worth[best]:
                best = term
        dropped = place == count - 1 and place > 0 and worth[best] <= rungs.parsimony
        if not dropped:
            stop = copy_nodes(spare[terms.bounds[best] : terms.bounds[best + 1]], genome, stop)
        worth[best] = -np.inf
    genome[stop].code = END
    return dropped


@routine
def _run_race(
    work: Workspace, rungs: Rungs, genome: Nodes, count: int, penalty: float, bar: Errors, errors: Errors, depth: int
) -> int:
    """Fill `errors` until the genome is clearly behind the bar, and return how many rows that took."""
    for rung in range(len(errors)):
        errors[rung] = np.inf
    for rung in range(depth):
        if not (count and extend_sums(work, rungs, genome, count, rung, count)):
            break
        errors[rung] = error_at(work, rungs, count, rung) * penalty
        if errors[rung] > bar[rung] + rungs.margins[rung] * bar[-1]:
            break
    return rungs.bounds[rung + 1] - rungs.bounds[0]


@kernel
def score(
    work: Workspace, rungs: Rungs, tuner: Tuner, shape: Shape, genomes: Nodes, race: Race, scores: GenomeScores
) -> None:
    """Errors are mean squares, times penalties for size and poles. A genome that wins is tuned and tidied in place."""
    last = len(rungs.scatter) - 1
    clear(work.bank)
    for index in range(len(genomes)):
        genome, errors, thresholds = genomes[index], scores.errors[index], race.thresholds[index]
        may_tune = rungs.tunes and thresholds[last] < np.inf
        count, size, key = lay_out(work, genome)
        tunes_early = may_tune and (key >> np.uint64(32)) % np.uint64(_ONE_IN_MANY) == 0
        has_won, rows_read = False, 0
        while True:  # once more after every change to the genome
            records, penalty = race.records[min(size, len(race.records) - 1)], np.exp(rungs.parsimony * size)
            bar = rungs.no_bar if has_won else thresholds if thresholds[last] > records[last] else records
            depth = 1 if tunes_early else last + 1
            rows_read = max(rows_read, _run_race(work, rungs, genome, count, penalty, bar, errors, depth))
            if tunes_early and errors[0] < np.inf:
                tunes_early = False
                tune(work, rungs, tuner, genome, TuningJob(1, 0, errors[0] / penalty, bar[0] / penalty, _EARLY_STEPS))
            elif not errors[last] < bar[last]:
                break
            else:
                has_won, risk = True, shape_penalty(work, rungs, shape, genome, count)
                if may_tune and errors[last] * risk < bar[last]:
                    may_tune, is_record = False, errors[last] * risk < records[last]
                    free_terms, steps = (count, _RECORD_STEPS) if is_record else (1, _WINNER_STEPS)
                    tune(work, rungs, tuner, genome, TuningJob(free_terms, last, errors[last] / penalty, np.inf, steps))
                elif not _tidy(work, rungs, genome, tuner.trial, count):
                    scores.plain[0] = errors[last] / penalty
                    for rung in range(last + 1):
                        errors[rung] *= risk
                    break
            count, size, key = lay_out(work, genome)
        scores.sizes[index], scores.keys[index] = size, key
        work.counts[GENOMES] += 1
        work.counts[ROWS] += rows_read
