"""How a run's budget is divided. Each share is a mark on it: a part may search until so much is spent."""

from typing import NamedTuple

import numpy as np

from rayident.fitting.tasks.task import Rounds

SELECTION_IN_A_FIT = 0.4  # more would find weaker inputs, and leave less for the formula
# Of the selection's own share. What remains after confirming is for describing the outcome.
SCREENING, SUBSET_ISLANDS, CONFIRMING = 0.5, 0.85, 0.9

# Of what is left when the folds begin. The first look shows how much noise there is, and so how long they go on.
FIRST_LOOK_AT_THE_FOLDS, _MOST_FOR_THE_FOLDS = 0.12, 0.6
FOLDS_OF_A_CLASSIFIER = 0.45

# Of the main search's budget. Earlier, its best formula shows no symmetries yet; later, the views would be too short.
EARLIEST_FOR_LAWS, LATEST_FOR_LAWS = 0.15, 0.5
_LAWS_OF_THE_TIME_LEFT = 0.85
_LAWS_OF_THE_EVALUATIONS_LEFT = 0.6  # leaves enough for an epoch that the main search has ordered ahead
_SECONDS_FOR_ALL_VIEWS = 10  # a shorter run needs its time for the main search
FINALISTS = 3  # the views that get a second turn

BEFORE_TIMING_THE_FINISH = 0.3  # earlier, the best formula is too small to show what finishing takes
MOST_FOR_THE_FINISH = 0.5

_REWEIGHTED_ROUNDS = (0.15, 0.4, 1.0)  # weights settle quickly, so most is left for the last round
# More rounds follow a changing model more closely, and each begins its islands anew.
_FEWEST_LINEARISED_ROUNDS, _MOST_LINEARISED_ROUNDS, _SECONDS_OF_A_ROUND = 4, 16, 3
_LINEARISED_ROUNDS_WITHOUT_A_TIME_LIMIT = 8


class Mark(NamedTuple):
    time: float
    evaluations: float

    @classmethod
    def at(cls, share: float) -> "Mark":
        return cls(share, share)


def ends_of_rounds(rounds: Rounds, time_limit: float | None) -> list[float]:
    if rounds is Rounds.ONE:
        return [1.0]
    if rounds is Rounds.REWEIGHTED:
        return [*_REWEIGHTED_ROUNDS]
    wanted = time_limit / _SECONDS_OF_A_ROUND if time_limit else _LINEARISED_ROUNDS_WITHOUT_A_TIME_LIMIT
    count = int(np.clip(wanted, _FEWEST_LINEARISED_ROUNDS, _MOST_LINEARISED_ROUNDS))
    return [number / count for number in range(1, count + 1)]


def end_of_the_folds(need: float) -> float:
    return FIRST_LOOK_AT_THE_FOLDS + need * (_MOST_FOR_THE_FOLDS - FIRST_LOOK_AT_THE_FOLDS)


def ends_of_views(views: int, spent: float, reserved: float, time_limit: float | None) -> list[float]:
    """Each view has a turn, and then the finalists share as much again. `spent` and `reserved` are shares."""
    portion = _LAWS_OF_THE_EVALUATIONS_LEFT
    if time_limit:
        portion = min(time_limit / _SECONDS_FOR_ALL_VIEWS, 1) * _LAWS_OF_THE_TIME_LEFT
    left = max(1 - spent - reserved, 0)
    turns = [0.5 / views] * views + [0.5 / FINALISTS] * FINALISTS
    return [spent + left * portion * float(end) for end in np.cumsum(turns)]
