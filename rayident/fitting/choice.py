"""Choose among finished models of all sizes."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

from rayident.expression.simplifying import distinct_terms, summands
from rayident.expression.tree import Variable
from rayident.fitting.candidates import Candidate
from rayident.fitting.tasks.task import Task
from rayident.model.record import ModelRecord

_ROUNDING = 1e-7  # of the constant model's error; below it, the smaller model wins
_TELLING_EVIDENCE = 6.0  # in the units of chi squared: odds of 20 to 1
_MOST_RIVALS = 3
_CLEAR_LEAD = 0.25  # standard errors; more would give up real gains, and less take chances for small ones
_SIZE_OF_A_LONG_SUM = 40  # however many inputs it has, it reads no worse than a formula of this size


class Choice(NamedTuple):
    model: ModelRecord
    front: list[ModelRecord]  # the best of each size, from the constant on
    rivals: list[ModelRecord]


class Contender(NamedTuple):
    """The linear model."""

    candidate: Candidate
    doubt: float  # the standard error of a formula's lead over it, on the logarithm of the error


def choose(task: Task, candidates: Iterable[Candidate | None], polishes: bool, linear: Contender | None) -> Choice:
    """The model with the least description length. A constant always competes."""
    finished = ((candidate, task.model(candidate)) for candidate in front_of(task, candidates))
    defined = [(candidate, model) for candidate, model in finished if _is_defined(model)]
    (best, plain), *others = sorted(defined, key=lambda entry: _description_length(task, entry[0]))
    if linear and _beats(task, linear, best):
        model, rivals = task.model(linear.candidate, is_chosen=True), []
    else:
        model = task.model(task.polished(best), is_chosen=True) if polishes else plain
        model = model if _is_defined(model) else plain
        defined = [entry for entry in defined if entry[0] is not best]
        doubt = _TELLING_EVIDENCE / (2 * len(task.dataset.searched)) if task.is_small else 0
        bar = _description_length(task, best) + doubt
        rivals = [other for candidate, other in others[:_MOST_RIVALS] if _description_length(task, candidate) < bar]
    # Polishing and floors change sizes, so the order is made anew.
    by_size = {other.size: other for _, other in defined if other.size < model.size or other.size > plain.size}
    by_size[model.size] = model
    return Choice(model, [by_size[size] for size in sorted(by_size)], rivals)


def _beats(task: Task, linear: Contender, formula: Candidate) -> bool:
    """The plainer of the two wins, unless the other is clearly better. Only a shorter weighted sum is plainer."""
    candidate, (tree,) = linear.candidate, formula.trees
    cost = task.cost(candidate.trees)
    if cost > task.settings.linear_size or not task.constraints.keeps_directions(candidate.trees[0]):
        return False
    length = math.log(candidate.error + _floor(task)) + task.cost_of_size * min(cost, _SIZE_OF_A_LONG_SUM)
    lead, margin = _description_length(task, formula) - length, _CLEAR_LEAD * linear.doubt
    is_a_weighted_sum = all(isinstance(term.times(1.0), Variable) for term in distinct_terms(summands(tree)))
    return lead > (margin if is_a_weighted_sum else -margin)


def best_of(task: Task, front: list[Candidate]) -> Candidate:
    return min(front, key=lambda candidate: _description_length(task, candidate))


def front_of(task: Task, candidates: Iterable[Candidate | None]) -> list[Candidate]:
    """From the constant on, those that fit the training rows better than all smaller ones, and the best of all."""
    allowed = (
        each for each in (task.constant, *candidates) if each and task.constraints.keeps_directions(each.trees[0])
    )
    ranked = sorted(allowed, key=lambda each: (task.cost(each.trees), each.training_error))
    best, front = best_of(task, ranked), ranked[:1]
    for candidate in ranked[1:]:
        if candidate is best or candidate.training_error < front[-1].training_error - _floor(task):
            front.append(candidate)
    return front


def _floor(task: Task) -> float:
    return max(_ROUNDING * task.constant.training_error if task.constant else 0, sys.float_info.min)


def _description_length(task: Task, candidate: Candidate) -> float:
    """For each row, and up to a constant."""
    return math.log(candidate.error + _floor(task)) + task.cost_of_size * task.cost(candidate.trees)


def _is_defined(model: ModelRecord) -> bool:
    return not any(errors and errors.undefined_rows for errors in (model.train, model.validation))
