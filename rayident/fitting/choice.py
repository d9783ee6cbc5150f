"""Choose among finished models of all sizes."""

import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from rayident.expression.simplifying import is_a_weighted_sum
from rayident.expression.tree import history_of, variables
from rayident.fitting.candidates import Candidate
from rayident.fitting.tasks.task import Task
from rayident.model.record import ModelRecord

_ROUNDING = 1e-7  # of the constant model's error; below it, the smaller model wins
_TELLING_EVIDENCE = 6.0  # in the units of chi squared: odds of 20 to 1
_MOST_RIVALS = 3
_LEAP_TO_A_LAW = 20  # by which its error is below that of all smaller formulas; approximations gain step by step
_CLEAR_LEAD = 0.25  # standard errors; more would give up real gains, and less take chances for small ones
_CLEAR_LEAD_WITH_LAGS = 3.0  # the rows of a record tell less than independent ones, and a plant drifts after them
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
    finished = {candidate: task.model(candidate) for candidate in front_of(task, candidates)}
    front = [candidate for candidate, model in finished.items() if _is_defined(model)]
    ranked = sorted(_up_to_a_law(task, front), key=lambda candidate: _description_length(task, candidate))
    best = _against_the_linear_model(task, ranked[0], front, linear) if linear else ranked[0]
    if best in finished:
        model = task.model(task.polished(best), is_chosen=True) if polishes else finished[best]
        model = model if _is_defined(model) else finished[best]
        doubt = _TELLING_EVIDENCE / (2 * len(task.dataset.searched)) if task.is_small else 0
        bar = _description_length(task, best) + doubt
        others = [each for each in ranked if each is not best][:_MOST_RIVALS]
        rivals = [finished[each] for each in others if _description_length(task, each) < bar]
    else:
        model, rivals = task.model(best, is_chosen=True), []
    table = [(each.training_error, finished[each]) for each in front if each is not best]
    return Choice(model, _by_size(table, model, best.training_error), rivals)


def _against_the_linear_model(task: Task, best: Candidate, front: list[Candidate], linear: Contender) -> Candidate:
    """Where the best formula loses, a shorter weighted sum may still do."""
    sums = [each for each in front if _is_a_weighted_sum(each)]
    challengers = [best, best_of(task, sums)] if sums else [best]
    return next((each for each in challengers if not _beats(task, linear, each)), linear.candidate)


def _by_size(others: list[tuple[float, ModelRecord]], chosen: ModelRecord, its_error: float) -> list[ModelRecord]:
    """The chosen one, and those that fit better than all smaller ones. Costs, polishing and floors change the order."""
    entries = [(its_error, chosen), *(entry for entry in others if entry[1].size != chosen.size)]
    front, least = [], math.inf
    for error, model in sorted(entries, key=lambda entry: (entry[1].size, entry[0])):
        if model is chosen or error < least:
            front.append(model)
            least = min(least, error)
    return front


def _up_to_a_law(task: Task, front: list[Candidate]) -> list[Candidate]:
    """A law stands out from all smaller formulas. If what it leaves is smooth, larger ones only fit a fault of the
    measurement, such as that of a numerical derivative.
    """
    for place in reversed(range(1, len(front))):
        candidate, smaller = front[place], min(each.training_error for each in front[:place])
        stands_out = candidate.training_error < smaller / _LEAP_TO_A_LAW
        if stands_out and task.is_a_law(candidate):
            return front[: place + 1] if task.leaves_no_noise(candidate) else front
    return front


def _beats(task: Task, linear: Contender, formula: Candidate) -> bool:
    """The plainer of the two wins, unless the other is clearly better. Only a shorter weighted sum is plainer."""
    candidate = linear.candidate
    cost, is_too_large = task.cost(candidate.trees), task.size(candidate.trees) > task.settings.linear_size
    if is_too_large or not task.constraints.keeps_directions(candidate.trees[0]):
        return False
    sums = sum(not isinstance(tree, float) for tree in candidate.trees)
    length = math.log(candidate.error + _floor(task)) + task.cost_of_size * min(cost, sums * _SIZE_OF_A_LONG_SUM)
    has_lags = history_of(variables(*candidate.trees)) > 0
    margin = linear.doubt * (_CLEAR_LEAD_WITH_LAGS if has_lags else _CLEAR_LEAD)
    if _is_a_weighted_sum(formula) and not (has_lags and cost > _SIZE_OF_A_LONG_SUM):
        allowance = linear.doubt * _CLEAR_LEAD if task.dataset.feedback else margin  # a free run's doubt is wide
        return _description_length(task, formula) - length > allowance
    return _description_length(task, replace(formula, error=task.cautious_error(formula))) - length > -margin


def _is_a_weighted_sum(candidate: Candidate) -> bool:
    return all(map(is_a_weighted_sum, candidate.trees))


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
