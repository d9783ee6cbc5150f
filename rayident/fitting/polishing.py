"""Make a formula as plain as its error allows: no idle parts, and whole numbers, fractions or multiples of pi."""

import functools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import TypeGuard

import numpy as np

from rayident.expression.scales import with_divisors, with_fewer_constants, with_scales
from rayident.expression.simplifying import expanded, signed_sum, signed_terms, simplify, without_a_branch
from rayident.expression.tree import Call, Free, Tree, call, freed, size, with_leaves
from rayident.fitting.constants import Estimate, Fitter, free_places, free_values, with_values
from rayident.fitting.linear import shorten

MOST_CONSTANTS_TO_SNAP = 12
_STEPS, _STEPS_FOR_MANY = 12, 6
_MOST_FAILED_SNAPS = 4
_NEARLY_EXACT = 1e-4  # of the target's magnitude
_STANDARD_ERRORS = 3.0  # within which a plain value counts as the true one
_BAR_FOR_A_BRANCH = 4.0  # higher, since the search has picked the luckiest of very many
_LARGEST_DENOMINATOR, _LARGEST_NUMERATOR = 10, 1000
_COINCIDENCE = 0.03  # the chance, at most, that some value as plain is as near
_COINCIDENCE_WITH_PI = 0.002  # few measured constants hold pi, and one that seems to misleads
# Rounding may move the error by the first share, and a constant by the second. If that fails, by far less.
_DIGIT_TOLERANCES = ((0.01, 1.0), (1e-4, 1e-4))


def polish(tree: Tree, fitter: Fitter) -> Estimate | None:
    """The constants that are left `Free` were fitted. A large formula's are only fitted again."""
    tree = freed(with_fewer_constants(without_unused_branches(tree, fitter)))
    is_small = len(free_places(tree)) <= MOST_CONSTANTS_TO_SNAP
    if not (estimate := fitter.fit(tree, _STEPS if is_small else _STEPS_FOR_MANY)):
        return None
    estimate = _without_patches(estimate, fitter)
    if len(estimate.values) > MOST_CONSTANTS_TO_SNAP:
        return shortened(estimate, fitter)
    estimate = _without_idle_branches(estimate, fitter)
    best, flat = _plain(estimate, fitter), expanded(estimate.tree, MOST_CONSTANTS_TO_SNAP - 1)
    is_worth_a_try = flat is not None and size(flat) < 2 * size(estimate.tree)
    if flat is not None and is_worth_a_try and _is_as_good(trial := fitter.fit(freed(flat), _STEPS), estimate, fitter):
        return min(_plain(trial, fitter), best, key=lambda each: size(each.tree))
    return best


def without_unused_branches(tree: Tree, *fitters: Fitter) -> Tree:
    """Those that no row of any fitter takes. The one with the fewest rows should come first."""
    own_error = functools.cache(lambda fitter: fitter.error(tree))
    for other in without_a_branch(tree):
        if all(fitter.error(other) == own_error(fitter) for fitter in fitters):
            return without_unused_branches(simplify(other), *fitters)
    return tree


def _is_as_good(
    trial: Estimate | None, estimate: Estimate, fitter: Fitter, bar: float = _STANDARD_ERRORS
) -> TypeGuard[Estimate]:
    return trial is not None and fitter.rows * 2 * math.log(trial.error / estimate.error) < bar**2


def _without_patches(estimate: Estimate, fitter: Fitter) -> Estimate:
    """Beside an exact law, some terms may only make up for the rounding of the law's constants."""
    if estimate.error > _NEARLY_EXACT * fitter.unit:
        return estimate
    terms = [*signed_terms(estimate.tree)]
    places = range(len(terms))
    ranked = sorted(places, key=lambda place: -fitter.error(signed_sum(terms[:place] + terms[place + 1 :])))
    for count in places[1:]:
        rest = simplify(signed_sum(terms[place] for place in sorted(ranked[:count])))
        if _is_as_good(trial := fitter.fit(freed(rest), _STEPS), estimate, fitter):
            return trial
    return estimate


def _without_idle_branches(estimate: Estimate, fitter: Fitter) -> Estimate:
    for tree in without_a_branch(estimate.tree):
        if fitter.error(tree) < 2 * estimate.error and _is_as_good(
            trial := fitter.fit(freed(simplify(tree)), _STEPS), estimate, fitter, _BAR_FOR_A_BRANCH
        ):
            return _without_idle_branches(trial, fitter)
    return estimate


def _plain(estimate: Estimate, fitter: Fitter) -> Estimate:
    plain: dict[float, Tree] = {}
    failures: set[tuple[int, float]] = set()
    while len(failures) < _MOST_FAILED_SNAPS:
        options = (option for option in sorted(_snaps(estimate)) if option[1:3] not in failures)
        if not (option := next(options, None)):
            break
        _, place, value, turns = option
        trial = fitter.fit(_snapped(estimate.tree, place, value, {*plain, abs(value)}), _STEPS)
        if _is_as_good(trial, estimate, fitter):
            estimate, failures = trial, set()
            plain[abs(value)] = _spelled(abs(value), turns)
        else:
            failures.add((place, value))
    estimate = shortened(estimate, fitter)
    return estimate._replace(tree=_spelled_out(with_divisors(estimate.tree), plain))


def _snaps(estimate: Estimate) -> Iterator[tuple[float, int, float, int]]:
    """How much of a coincidence it would be, the constant's place, a plain value, and the power of pi in that."""
    for place, (value, error) in enumerate(
        zip(estimate.values.tolist(), estimate.standard_errors.tolist(), strict=True)
    ):
        if not estimate.effects[place]:
            continue
        if error == math.inf:  # the others can make up for any value
            yield from ((0.0, place, plain, 0) for plain in (math.copysign(1, value), 0.0))
            continue
        reach = _STANDARD_ERRORS * error
        if abs(value) < reach:
            yield abs(value) / reach, place, 0.0, 0
        for turns in (0, 1, -1):
            unit = math.pi**turns
            for denominator in range(1, _LARGEST_DENOMINATOR + 1):
                numerator = round(value / unit * denominator)
                plain = numerator / denominator * unit
                rarity = 0.1 if abs(plain) == 1 else denominator**2 * (1 + 2 * abs(turns)) / (1 + 3 * (denominator < 3))
                coincidence = rarity * max(abs(value - plain), error) / min(unit, abs(value) or 1)
                is_simple = 0 < abs(numerator) <= (_LARGEST_NUMERATOR if denominator == 1 and not turns else 20)
                bar = _COINCIDENCE_WITH_PI if turns else _COINCIDENCE
                if is_simple and abs(value - plain) < reach and coincidence < bar:
                    yield coincidence, place, plain, turns
                    break


def _snapped(tree: Tree, place: int, value: float, plain: set[float]) -> Tree:
    values = free_values(tree)
    values[place] = value
    fixed = with_leaves(with_values(tree, values), lambda leaf: float(leaf) if isinstance(leaf, float) else leaf)
    return freed(simplify(fixed), plain)


def shortened(estimate: Estimate, fitter: Fitter) -> Estimate:
    """With constants of a readable magnitude, and only the digits that matter."""
    if (scaled := with_scales(estimate.tree)) != estimate.tree:
        estimate = fitter.fit(scaled, most_steps=0) or estimate
    for share, own_share in _DIGIT_TOLERANCES:
        # A threshold has no slope, but some of its digits are idle too.
        blind = share * 0.1 * np.abs(estimate.values)
        tolerances = np.divide(share * estimate.error, estimate.effects, out=blind, where=estimate.effects > 0)
        tolerances = np.minimum(tolerances, own_share * np.abs(estimate.values))
        values = np.array(list(map(shorten, estimate.values, tolerances)))
        trial = fitter.fit(with_values(estimate.tree, values), most_steps=0)
        if trial and trial.error < estimate.error * 1.0005:
            return trial
    return estimate


def _spelled(value: float, turns: int) -> Tree:
    ratio = Fraction(value / math.pi**turns).limit_denominator(_LARGEST_DENOMINATOR)
    if not turns and value == round(value, 3):
        return value

    def part(number: int, has_pi: bool) -> Tree:
        return float(number) if not has_pi else math.pi if number == 1 else call("mul", float(number), math.pi)

    above, below = part(ratio.numerator, turns > 0), part(ratio.denominator, turns < 0)
    return above if below == 1.0 else call("div", above, below)


def _spelled_out(tree: Tree, plain: dict[float, Tree]) -> Tree:
    def spell(leaf: Tree) -> Tree:
        if isinstance(leaf, Free) or not isinstance(leaf, float) or not isinstance(plain.get(abs(leaf)), Call):
            return call("neg", math.pi) if leaf == -math.pi else leaf
        return plain[leaf] if leaf > 0 else call("neg", plain[-leaf])

    return with_leaves(tree, spell)
