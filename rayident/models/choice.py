"""Choose among finished models of all sizes."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

from rayident.models.finishing import MOST_ROWS_OF_A_SMALL_TABLE, Candidate, Finisher
from rayident.models.model import Model

_LEAST_COST_OF_SIZE = 0.0001
_ROUNDING = 1e-7  # of the constant model's error; below it, the smaller model wins
_TELLING_EVIDENCE = 6.0  # in the units of chi squared: odds of 20 to 1
_MOST_RIVALS = 3


class Entry(NamedTuple):
    candidate: Candidate
    cost: int
    model: Model


class Choice(NamedTuple):
    model: Model
    front: list[Model]  # the best of each size, from the constant on
    rivals: list[Model]


def choose(finisher: Finisher, candidates: Iterable[Candidate | None], polishes: bool) -> Choice:
    constant, data = finisher.finish([]), finisher.dataset
    rows, floor = len(data.searched), max(_ROUNDING * constant.residual if constant else 0, sys.float_info.min)
    front = _front(finisher, [constant, *candidates], floor)
    cost_of_size = max(1 / rows, _LEAST_COST_OF_SIZE) if len(data.judged) else finisher.settings.parsimony

    def badness(entry: Entry) -> float:
        return math.log(entry.candidate.miss + floor) + cost_of_size * entry.cost

    chosen, *others = sorted(front, key=badness)
    is_small = len(finisher.known) <= MOST_ROWS_OF_A_SMALL_TABLE
    rivals = [
        other for other in others if is_small and 2 * rows * (badness(other) - badness(chosen)) < _TELLING_EVIDENCE
    ]
    model = finisher.model(finisher.polished(chosen.candidate), names_poles=True) if polishes else chosen.model
    if not _is_defined(model):
        model = chosen.model
    # Polishing may have changed its size.
    place = front.index(chosen)
    smaller = [entry.model for entry in front[:place] if entry.model.size < model.size]
    larger = [entry.model for entry in front[place + 1 :] if entry.model.size > model.size]
    return Choice(model, [*smaller, model, *larger], [rival.model for rival in rivals[:_MOST_RIVALS]])


def _front(finisher: Finisher, candidates: Iterable[Candidate | None], floor: float) -> list[Entry]:
    costed = [(finisher.cost(each.trees), each) for each in candidates if each]
    front: list[Entry] = []
    for cost, candidate in sorted(costed, key=lambda pair: (pair[0], pair[1].residual)):
        if front and candidate.residual >= front[-1].candidate.residual - floor:
            continue
        if finisher.constraints.keeps_directions(candidate.trees[0]) and _is_defined(
            model := finisher.model(candidate)
        ):
            front.append(Entry(candidate, cost, model))
    return front


def _is_defined(model: Model) -> bool:
    return not any(errors and errors.undefined_rows for errors in (model.train, model.validation))
