"""Choose among finished models of all sizes."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

from rayident.models.finishing import Candidate, Finisher
from rayident.models.model import Model

_ROUNDING = 1e-7  # of the constant model's error; below it, the smaller model wins
_TELLING_EVIDENCE = 6.0  # in the units of chi squared: odds of 20 to 1
_MOST_RIVALS = 3


class Choice(NamedTuple):
    model: Model
    front: list[Model]  # the best of each size, from the constant on
    rivals: list[Model]


def choose(finisher: Finisher, candidates: Iterable[Candidate | None], polishes: bool) -> Choice:
    finished = ((candidate, finisher.model(candidate)) for candidate in front_of(finisher, candidates))
    front = [(_badness(finisher, candidate), candidate, model) for candidate, model in finished if _is_defined(model)]
    place = min(range(len(front)), key=lambda index: front[index][0])
    least, chosen, plain = front[place]
    model = finisher.model(finisher.polished(chosen), is_chosen=True) if polishes else plain
    model = model if _is_defined(model) else plain
    doubt = _TELLING_EVIDENCE / (2 * len(finisher.dataset.searched)) * finisher.is_small
    others = sorted(front[:place] + front[place + 1 :], key=lambda entry: entry[0])
    # Polishing may have changed its size.
    smaller = [other for *_, other in front[:place] if other.size < model.size]
    larger = [other for *_, other in front[place + 1 :] if other.size > model.size]
    rivals = [other for badness, _, other in others[:_MOST_RIVALS] if badness - least < doubt]
    return Choice(model, [*smaller, model, *larger], rivals)


def best_of(finisher: Finisher, front: list[Candidate]) -> Candidate:
    return min(front, key=lambda candidate: _badness(finisher, candidate))


def front_of(finisher: Finisher, candidates: Iterable[Candidate | None]) -> list[Candidate]:
    """From the constant on, those that fit the training rows better than all smaller ones, and the best of all."""
    allowed = (
        each
        for each in (finisher.constant, *candidates)
        if each and finisher.constraints.keeps_directions(each.trees[0])
    )
    ranked = sorted(allowed, key=lambda each: (finisher.cost(each.trees), each.residual))
    best, front = best_of(finisher, ranked), ranked[:1]
    for candidate in ranked[1:]:
        if candidate is best or candidate.residual < front[-1].residual - _floor(finisher):
            front.append(candidate)
    return front


def _floor(finisher: Finisher) -> float:
    return max(_ROUNDING * finisher.constant.residual if finisher.constant else 0, sys.float_info.min)


def _badness(finisher: Finisher, candidate: Candidate) -> float:
    return math.log(candidate.miss + _floor(finisher)) + finisher.cost_of_size * finisher.cost(candidate.trees)


def _is_defined(model: Model) -> bool:
    return not any(errors and errors.undefined_rows for errors in (model.train, model.validation))
