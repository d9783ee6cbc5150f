"""Make new lists of rules. Thresholds are drawn among the rows that they would part."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rayident.compiled.cache import integer, kernel, routine
from rayident.problems.formulas.growing import below
from rayident.problems.rules.genome import (
    END,
    PLAIN,
    RATIO,
    SUM,
    Conditions,
    Floats,
    count_conditions,
    holds_at,
    value_at,
)

_MOVE_A_THRESHOLD, _REPLACE, _ADD_A_PARTNER, _NARROW_A_RULE, _ADD_A_RULE, _DELETE, _MOVE_A_RULE = range(7)
_ODDS = {
    _MOVE_A_THRESHOLD: 5,
    _REPLACE: 3,
    _ADD_A_PARTNER: 3,
    _NARROW_A_RULE: 3,
    _ADD_A_RULE: 4,
    _DELETE: 1,
    _MOVE_A_RULE: 1,
}
_WHEEL = np.repeat([*_ODDS], [*_ODDS.values()])
_TRIES_FOR_A_ROW = 12  # that reaches a condition; then any row will do
_MOST_ROWS_FOR_A_STEP = 16  # a threshold moves to the nearest of up to so many
_SHARE_OF_FORMULAS = 0.15  # among new conditions


class Grammar(NamedTuple):
    kinds: NDArray[np.int64]  # of the formulas that the operators allow
    spreads: NDArray[np.float64]  # of each input; 0 for one with two values, which stands in no formula
    is_positive: NDArray[np.bool_]  # then it may be divided by
    most: int  # conditions
    crossover_rate: float


class Probe(NamedTuple):
    table: Floats
    start: int
    stop: int


@routine
def _start_of_rule(genome: Conditions, place: int) -> int:
    while place and not genome[place - 1]["ends_a_rule"]:
        place -= 1
    return place


@routine
def _end_of_rule(genome: Conditions, place: int) -> int:
    while not genome[place]["ends_a_rule"]:
        place += 1
    return place + 1


@routine
def _row_that_it_decides(rng: Generator, probe: Probe, genome: Conditions, place: int) -> int:
    """One that no earlier rule takes, and that meets the other conditions of its rule."""
    row = probe.start
    for _ in range(_TRIES_FOR_A_ROW):
        row, all_hold = probe.start + below(rng, probe.stop - probe.start), True
        for index in range(_end_of_rule(genome, place)):
            all_hold = all_hold and (index == place or holds_at(genome[index], probe.table, row))
            if genome[index]["ends_a_rule"]:
                if all_hold and index >= place:
                    return row
                if all_hold:
                    break
                all_hold = True
    return row


@routine
def _nearest_row(rng: Generator, probe: Probe, genome: Conditions, place: int) -> int:
    """To the threshold, of a few."""
    nearest, least = probe.start, np.inf
    for _ in range(int(_MOST_ROWS_FOR_A_STEP ** rng.random())):
        row = _row_that_it_decides(rng, probe, genome, place)
        distance = abs(value_at(genome[place], probe.table, row) - genome[place]["threshold"])
        if 0 < distance < least:
            nearest, least = row, distance
    return nearest


@routine
def _put_threshold(rng: Generator, probe: Probe, condition: np.void, row: int) -> None:
    """Just above the row's value or just below it, by more than rounding to single precision has moved that."""
    value = value_at(condition, probe.table, row)
    condition["threshold"] = value + (abs(value) * 1e-6 + 1e-30) * (1 if rng.random() < 0.5 else -1)


@routine
def _draw_partner(rng: Generator, grammar: Grammar, condition: np.void) -> None:
    """It stays plain if the partner does not suit."""
    a, b = condition["a"], below(rng, len(grammar.spreads))
    kind = grammar.kinds[below(rng, len(grammar.kinds))] if len(grammar.kinds) else PLAIN
    suits = a != b and grammar.spreads[a] > 0 and grammar.spreads[b] > 0 and (kind != RATIO or grammar.is_positive[b])
    kind = kind if suits else PLAIN
    condition["kind"], condition["b"], condition["factor"] = kind, a if kind == PLAIN else b, 0.0
    if kind == SUM:
        _put_factor(condition, grammar.spreads[a] / grammar.spreads[b] * rng.standard_normal())


@routine
def _put_factor(condition: np.void, factor: float) -> None:
    """With two digits."""
    unit = 10.0 ** (np.floor(np.log10(abs(factor) + 1e-30)) - 1)
    condition["factor"] = np.rint(factor / unit) * unit


@routine
def _draw_condition(rng: Generator, grammar: Grammar, probe: Probe, genome: Conditions, place: int) -> None:
    condition = genome[place]
    condition["a"] = condition["b"] = below(rng, len(grammar.spreads))
    condition["kind"], condition["factor"], condition["is_above"] = PLAIN, 0.0, rng.random() < 0.5
    if rng.random() < _SHARE_OF_FORMULAS:
        _draw_partner(rng, grammar, condition)
    _put_threshold(rng, probe, condition, _row_that_it_decides(rng, probe, genome, place))


@routine
def _open_a_place(genome: Conditions, place: int) -> None:
    for index in range(count_conditions(genome), place - 1, -1):
        genome[index + 1] = genome[index]


@routine
def _delete(genome: Conditions, place: int) -> None:
    if place and genome[place]["ends_a_rule"]:
        genome[place - 1]["ends_a_rule"] = True
    for index in range(place, count_conditions(genome)):
        genome[index] = genome[index + 1]


@routine
def _insert_condition(
    rng: Generator, grammar: Grammar, probe: Probe, genome: Conditions, place: int, is_a_rule: bool
) -> None:
    _open_a_place(genome, place)
    genome[place]["ends_a_rule"] = is_a_rule
    _draw_condition(rng, grammar, probe, genome, place)


@routine
def _between_rules(rng: Generator, genome: Conditions) -> int:
    return _start_of_rule(genome, below(rng, count_conditions(genome) + 1))


@routine
def _insert_rule(rng: Generator, genome: Conditions, donor: Conditions, place: int) -> None:
    """The donor's rule that has the condition at that place."""
    at = _between_rules(rng, genome)
    for index in range(_end_of_rule(donor, place) - 1, _start_of_rule(donor, place) - 1, -1):
        _open_a_place(genome, at)
        genome[at] = donor[index]


@routine
def _delete_rule(genome: Conditions, place: int) -> None:
    start = _start_of_rule(genome, place)
    for _ in range(_end_of_rule(genome, place) - start):
        _delete(genome, start)


@routine
def _add_a_rule(rng: Generator, grammar: Grammar, probe: Probe, genome: Conditions) -> None:
    place = _between_rules(rng, genome)
    _insert_condition(rng, grammar, probe, genome, place, bool(integer(1)))
    if rng.random() < 0.3:
        _insert_condition(rng, grammar, probe, genome, place, bool(integer(0)))


@routine
def _mutate(rng: Generator, grammar: Grammar, probe: Probe, genome: Conditions, parent: Conditions) -> None:
    """The genome is still a copy of its parent."""
    mutation, place = _WHEEL[below(rng, len(_WHEEL))], below(rng, count_conditions(genome))
    condition = genome[place]
    if mutation in (_MOVE_A_THRESHOLD, _ADD_A_PARTNER):
        row = _nearest_row(rng, probe, genome, place)
        if mutation == _ADD_A_PARTNER and condition["kind"] == SUM and rng.random() < 0.5:
            _put_factor(condition, condition["factor"] * np.exp(0.3 * rng.standard_normal()))
        elif mutation == _ADD_A_PARTNER:
            _draw_partner(rng, grammar, condition)
        _put_threshold(rng, probe, condition, row)
    elif mutation == _REPLACE:
        _draw_condition(rng, grammar, probe, genome, place)
    elif mutation == _NARROW_A_RULE:
        _insert_condition(rng, grammar, probe, genome, place, bool(integer(0)))
    elif mutation == _ADD_A_RULE:
        _add_a_rule(rng, grammar, probe, genome)
    elif mutation == _DELETE:
        _delete(genome, place)
    else:
        _delete_rule(genome, place)
        _insert_rule(rng, genome, parent, place)


@kernel
def breed(
    rng: Generator, grammar: Grammar, probe: Probe, genomes: Conditions, parents: NDArray[np.intp], out: Conditions
) -> None:
    """A parent without conditions has a random child."""
    genome = np.zeros(2 * grammar.most + 3, genomes.dtype)
    for child in range(len(out)):
        parent, donor = genomes[parents[0, child]], genomes[parents[1, child]]
        count = count_conditions(parent)
        for index in range(count + 1):
            genome[index] = parent[index]
        if count and rng.random() < grammar.crossover_rate:
            if rng.random() < 0.5:
                _delete_rule(genome, below(rng, count))
            _insert_rule(rng, genome, donor, below(rng, count_conditions(donor)))
        elif count:
            _mutate(rng, grammar, probe, genome, parent)
        while genome[0]["kind"] == END or (
            not count and rng.random() < 0.5 and count_conditions(genome) < grammar.most
        ):
            _add_a_rule(rng, grammar, probe, genome)
        while count_conditions(genome) > grammar.most:
            _delete(genome, below(rng, count_conditions(genome)))
        for index in range(count_conditions(genome)):
            out[child, index] = genome[index]
