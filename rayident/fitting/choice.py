"""Choose among finished models of all sizes."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

from rayident.fitting.candidates import Candidate
from rayident.fitting.tasks.task import Task
from rayident.model.record import ModelRecord

_ROUNDING = 1e-7  # of the constant model's error; below it, the smaller model wins
_TELLING_EVIDENCE = 6.0  # in the units of chi squared: odds of 20 to 1
_MOST_RIVALS = 3


class Choice(NamedTuple):
    model: ModelRecord
    front: list[ModelRecord]  # the best of each size, from the constant on
    rivals: list[ModelRecord]


def choose(task: Task, candidates: Iterable[Candidate | None], polishes: bool) -> Choice:
    """The model with the least description length. A constant always competes."""
    finished = ((candidate, task.model(candidate)) for candidate in front_of(task, candidates))
    front = [
        (_description_length(task, candidate), candidate, model) for candidate, model in finished if _is_defined(model)
    ]
    place = min(range(len(front)), key=lambda index: front[index][0])
    least, chosen, plain = front[place]
    model = task.model(task.polished(chosen), is_chosen=True) if polishes else plain
    model = model if _is_defined(model) else plain
    doubt = _TELLING_EVIDENCE / (2 * len(task.dataset.searched)) * task.is_small
    others = sorted(front[:place] + front[place + 1 :], key=lambda entry: entry[0])
    # Polishing may have changed its size.
    smaller = [other for *_, other in front[:place] if other.size < model.size]
    larger = [other for *_, other in front[place + 1 :] if other.size > model.size]
    rivals = [other for length, _, other in others[:_MOST_RIVALS] if length - least < doubt]
    return Choice(model, [*smaller, model, *larger], rivals)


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
