"""Where a classifier draws the line between its answers. The probabilities stay as they are."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.labels import Label
from rayident.data.table.sample import Sample
from rayident.errors import InputError, suggestion
from rayident.fitting.linear import Matrix, shorten
from rayident.settings import Settings

Trial = tuple[Matrix, NDArray[Any]]  # logits as (class, row), and the rows' classes

_WIDEST_MARGIN = 0.01  # beyond the last row that must raise no alarm, so that rounding cannot undo it


def resolve_decision(settings: Settings, labels: Sequence[Label] | None, known: Sample) -> Settings:
    """With the labels spelt as the data have them. Raises InputError for one that they lack."""
    if not labels:
        if settings.form == "rules" or settings.mistake_costs or settings.false_alarms:
            raise InputError(
                f"Rules, costs of mistakes and false alarms are for classes, but {settings.target!r} is a quantity. "
                "A target such as 'y > 80' makes classes of it."
            )
        return settings
    costs = {_spelt(name, labels): cost for name, cost in settings.mistake_costs.items()}
    if not settings.false_alarms:
        return settings.changed(mistake_costs=costs)
    name, share = settings.false_alarms
    name = _spelt(name, labels) if name else str(labels[class_of_interest(labels, known.target)])
    return settings.changed(false_alarms=(name, share))


def class_of_interest(labels: Sequence[Label], target: NDArray[Any]) -> int:
    """True or 1 beside False or 0, and else the rarest."""
    names = [str(label).casefold() for label in labels]
    for pair in (("false", "true"), ("0", "1"), ("0.0", "1.0"), ("no", "yes")):
        if sorted(names) == [*pair]:
            return names.index(pair[1])
    return int(np.bincount(target, minlength=len(labels)).argmin())


def shifts_for(settings: Settings, labels: Sequence[Label], trials: Sequence[Trial]) -> list[float] | None:
    """To add to the logits. A limit on false alarms holds in all trials."""
    if settings.mistake_costs:
        return [math.log(settings.mistake_costs.get(str(label), 1.0)) for label in labels]
    if not settings.false_alarms:
        return None
    name, share = settings.false_alarms
    alarm, shifts = [*map(str, labels)].index(name), [0.0] * len(labels)
    shifts[alarm] = -max(_least_lead(logits[:, target != alarm], alarm, share) for logits, target in trials)
    return shifts


def _least_lead(logits: Matrix, alarm: int, share: float) -> float:
    """That the alarm must have over all other classes, so that a new row like these passes it by that chance."""
    leads = logits[alarm] - np.delete(logits, alarm, axis=0).max(axis=0)
    leads = np.sort(leads[np.isfinite(leads)])[::-1]
    if not len(leads):
        return 0.0
    last = leads[max(int(share * (len(leads) + 1)) - 1, 0)]
    margin = min((leads[leads > last] - last).min(initial=np.inf) / 2, _WIDEST_MARGIN)
    return shorten(last + margin, margin / 2)


def _spelt(name: str, labels: Sequence[Label]) -> str:
    names = [*map(str, labels)]
    alike = [own for own in names if own.casefold() == name.casefold()]
    if name not in names and len(alike) != 1:
        raise InputError(f"There is no class {name!r}. {suggestion(name, names)}")
    return name if name in names else alike[0]
