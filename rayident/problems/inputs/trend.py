"""A sparse polynomial in a subset's inputs, grown greedily. The fuzzy surface only has to fit what it leaves.

A surface alone blurs more with every input, and so cannot see a weak input beside several strong ones.
Evidence and costs are in the units of chi squared. A term enters if it brings more evidence than it costs.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.compiled.blocks import dot
from rayident.compiled.cache import kernel, routine
from rayident.problems.inputs.slowness import filter_into, whiten
from rayident.problems.inputs.surface import Floats

MOST_FACTORS = 4
COST_OF_LEAVING_OUT = 2.0  # what the leave-out error charges for any term
# The rarer a kind of term, the dearer, so that all terms of a useless input together have one chance of entering.
_COST_OF_A_CURVE, _COST_OF_A_PRODUCT, _COST_OF_TWO_NEW_FACTORS = 2.0, 8.0, 3.0
_HIGHEST_DEGREE_IN_PRODUCTS = 6
_MOST_INPUTS_FOR_TRIPLES = 8
_MOST_SWEEPS, _TRIES_IN_A_SWEEP = 6, 24
_TERMS_BESIDE_THE_INPUTS = 40
_LEAST_NEW_SHARE = 1e-6  # of a term's square, after the earlier terms are taken out
_MOST_LEVERAGE = 0.9


class Monomials(NamedTuple):
    """Each is a product of factors: the number input*(degrees) + degree + 1, or 0 for none."""

    factors: NDArray[np.int64]  # (term, MOST_FACTORS), in falling order
    costs: NDArray[np.float64]  # negative for a term that always enters


class Standard(NamedTuple):
    rows: int
    weight: float  # evidence for a fall of the error by the factor e
    floor: float  # added to the mean square error
    taps: Floats  # the fit is to what this filter leaves


class Fitted(NamedTuple):
    """With a filter, a row of `basis` or `residuals` has the filtered values, and then the plain ones."""

    terms: Monomials
    gains: NDArray[np.float64]  # each term's evidence when it entered
    products: Floats
    basis: Floats  # the terms made orthonormal
    residuals: Floats
    leverage: Floats


class Trend:
    def __init__(self, factors: Floats, targets: Floats, standard: Standard) -> None:
        """`factors` is (input, degree, row)."""
        self.standard = standard
        self.inputs, self.degrees, self.stride = factors.shape
        self.factors = factors.reshape(-1, self.stride)
        room = min(1 + 3 * self.inputs + _TERMS_BESIDE_THE_INPUTS, standard.rows // 2 + 1)
        both = [whiten(targets, standard.taps, standard.rows), targets] if len(standard.taps) else [targets]
        self.fitted = Fitted(
            Monomials(np.zeros((room, MOST_FACTORS), np.int64), np.zeros(room)),
            np.zeros(room),
            np.empty((room, self.stride), np.float32),
            np.empty((room, len(both) * self.stride), np.float32),
            np.hstack(both),
            np.zeros(self.stride, np.float32),
        )
        self.count = 0
        lines = np.zeros((self.inputs + 1, MOST_FACTORS), np.int64)
        lines[1:, 0] = 1 + self.degrees * np.arange(self.inputs)
        self.offer(Monomials(lines, np.full(len(lines), -1.0)))

    @property
    def terms(self) -> Monomials:
        return Monomials(self.fitted.terms.factors[: self.count], self.fitted.terms.costs[: self.count])

    @property
    def cost(self) -> float:
        return float(self.terms.costs.clip(0).sum())

    def offer(self, terms: Monomials) -> bool:
        """Try the terms in turn. True if any entered."""
        before, self.count = self.count, _admit(self.fitted, self.count, self.factors, terms, self.standard)
        return self.count > before

    def grow(self) -> None:
        """Sweep by sweep, offer the products of a parent and one more factor that correlate best with the residual."""
        if not self.inputs:
            return
        seeds = _seeds(self.inputs, self.degrees)
        numbers = np.arange(len(self.factors))
        low = numbers[numbers % self.degrees <= _HIGHEST_DEGREE_IN_PRODUCTS]
        roughness = 2 * np.log(np.maximum(numbers % self.degrees, 1))
        low_factors, seed_products = self.factors[low], _multiply(self.factors, seeds.factors)
        sharpness = sharpness_of(self.factors, self.standard)
        for _ in range(_MOST_SWEEPS):
            old = np.flatnonzero((self.terms.costs >= 0) & (self.terms.factors[:, -1] == 0))
            parents = np.vstack([seeds.factors, self.terms.factors[old]])
            products = np.vstack([seed_products, self.fitted.products[old]])
            costs = np.append(seeds.costs, np.full(len(old), _COST_OF_A_PRODUCT))[:, None] + roughness[low]
            curves, crossed = np.zeros(len(numbers)), np.zeros(costs.shape)
            for pull in self.pulls():
                curves += np.square(self.factors @ pull)
                crossed += np.square((products * pull) @ low_factors.T)
            parent_sharpness = np.append(0, sharpness)[parents].sum(axis=1, keepdims=True)
            evidence = np.append(curves / sharpness, crossed / np.maximum(parent_sharpness, sharpness[low]))
            costs = np.append(_COST_OF_A_CURVE + roughness, costs)
            promise = evidence - costs / 2  # a term that is partly in the trend already has more evidence than this
            best = np.flatnonzero(promise > 0)
            best = best[np.argsort(-promise[best], kind="stable")[: _TRIES_IN_A_SWEEP + 2 * self.inputs]]
            parent, factor = np.divmod(best - len(numbers), len(low))
            offered = np.where((best < len(numbers))[:, None], 0, parents[np.maximum(parent, 0)])
            offered[:, -1] = 1 + np.where(best < len(numbers), best, low[factor])
            if not self.offer(Monomials(-np.sort(-offered), costs[best])):
                break

    def pulls(self) -> Floats:
        """The residuals, such that the squared product with a standardised column is about that column's evidence."""
        rows, residuals = self.standard.rows, self.fitted.residuals[:, : self.stride]
        square = float(np.vdot(residuals, residuals)) / rows + self.standard.floor
        pulls = residuals * np.float32(np.sqrt(self.standard.weight / square) / rows)
        if len(self.standard.taps):  # filtering backwards here stands for filtering each column
            backwards = np.ascontiguousarray(np.pad(pulls[:, :rows], ((0, 0), (0, 1)))[:, ::-1])
            pulls[:, :rows] = whiten(backwards, self.standard.taps, rows + 1)[:, :0:-1]
        return pulls

    def left_out_residuals(self) -> tuple[Floats, Floats]:
        """Each row's residual had it been left out of the fit: after the filter, and plain."""
        rows, residuals = self.standard.rows, self.fitted.residuals
        freedom = 1 - self.fitted.leverage[:rows]
        filtered = residuals[:, :rows] / freedom
        if not len(self.standard.taps):
            return filtered, filtered
        plain = residuals[:, self.stride : self.stride + rows]
        return filtered, (plain - plain.mean(axis=1, keepdims=True)) / freedom

    def plain_inputs(self) -> NDArray[np.bool_]:
        """Those that only add a smooth curve of their own, so that a surface has nothing to gain from them."""
        factors = self.terms.factors[self.fitted.gains[: self.count] > 2 * _COST_OF_A_PRODUCT]
        alone = factors[(factors[:, 0] > 0) & (factors[:, 1] == 0), 0]
        inputs, degrees = np.divmod(self.terms.factors - 1, self.degrees)
        mixed = ((inputs != inputs[:, :1]) & (inputs >= 0)).any(axis=1) | (degrees[:, 0] >= self.degrees - 3)
        plain = np.zeros(self.inputs + 1, bool)
        plain[(alone - 1) // self.degrees] = True
        plain[inputs[mixed & (self.terms.costs >= 0)]] = False
        return plain[:-1]


def sharpness_of(factors: Floats, standard: Standard) -> Floats:
    """The share of each factor's variance that passes the filter."""
    if not len(standard.taps):
        return np.ones(len(factors), np.float32)
    return np.square(whiten(factors, standard.taps, standard.rows)).sum(axis=1) / standard.rows + 1e-12


def without_inputs(terms: Monomials, kept: NDArray[np.bool_], degrees: int) -> Monomials:
    """The grown terms that only use the kept inputs, numbered for those alone."""
    inputs, degree = np.divmod(terms.factors - 1, degrees)
    stays = np.append(kept, True)[inputs].all(axis=1) & (terms.costs >= 0)
    renumbered = np.where(inputs >= 0, (np.cumsum(kept) - 1)[inputs] * degrees + degree + 1, 0)
    return Monomials(renumbered[stays], terms.costs[stays])


@functools.cache
def _seeds(inputs: int, degrees: int) -> Monomials:
    """Parents that need not be terms themselves, since a product can matter where none of its parts does."""
    lines = range(1, inputs * degrees + 1, degrees)
    pairs = list(itertools.combinations(lines, 2)) if inputs <= _MOST_INPUTS_FOR_TRIPLES else []
    factors = np.zeros((2 * inputs + len(pairs), MOST_FACTORS), np.int64)
    factors[:, :2] = [*((line + degree, 0) for degree in (0, 2) for line in lines), *pairs]
    return Monomials(factors, _COST_OF_A_PRODUCT + _COST_OF_TWO_NEW_FACTORS * (np.arange(len(factors)) >= inputs))


def _multiply(factors: Floats, pairs: NDArray[np.int64]) -> Floats:
    products, second = factors[pairs[:, 0] - 1], np.flatnonzero(pairs[:, 1])
    products[second] *= factors[pairs[second, 1] - 1]
    return products


@routine
def _take_out(target: Floats, share: float, part: Floats) -> None:
    for row in range(len(target)):
        target[row] -= np.float32(share) * part[row]


@routine
def _new_direction(fitted: Fitted, count: int, factors: Floats, term: NDArray[np.int64], standard: Standard) -> bool:
    """Write the term's product, and what is new in it, after the others. False if that is next to nothing."""
    rows, product, direction = standard.rows, fitted.products[count], fitted.basis[count]
    for row in range(len(product)):
        product[row] = row < rows
    for number in term:
        if number:
            factor = factors[number - 1]
            for row in range(rows):
                product[row] *= factor[row]
    scale, plain = np.float32(np.sqrt(rows / dot(product, 0, product, 0, rows))), direction[-len(product) :]
    for row in range(len(product)):
        product[row] = plain[row] = direction[row] = product[row] * scale
    if len(standard.taps):
        filter_into(product, standard.taps, rows, direction)
    whole = dot(direction, 0, direction, 0, rows)
    for earlier in range(count):
        _take_out(direction, dot(direction, 0, fitted.basis[earlier], 0, rows), fitted.basis[earlier])
    new = dot(direction, 0, direction, 0, rows)
    for row in range(len(direction)):
        direction[row] *= np.float32(new**-0.5)
    return new > _LEAST_NEW_SHARE * whole


@kernel
def _admit(fitted: Fitted, count: int, factors: Floats, offered: Monomials, standard: Standard) -> int:
    """Gram-Schmidt on the offered terms that pay. Returns the new count."""
    rows, residuals, leverage = standard.rows, fitted.residuals, fitted.leverage
    shares, spread = np.zeros(len(residuals)), np.zeros(len(leverage), np.float32)
    for index in range(len(offered.costs)):
        if count == len(fitted.gains) or not _new_direction(fitted, count, factors, offered.factors[index], standard):
            continue
        direction, cost = fitted.basis[count], offered.costs[index]
        before, explained = rows * standard.floor, 0.0
        for target in range(len(residuals)):
            shares[target] = dot(direction, 0, residuals[target], 0, rows)
            before += dot(residuals[target], 0, residuals[target], 0, rows)
            explained += shares[target] ** 2
        after = max(before - explained, rows * standard.floor)
        gain, bar = standard.weight * np.log(before / after), cost + COST_OF_LEAVING_OUT * len(residuals)
        if cost >= 0 and gain < bar:
            continue
        # Where the residuals are large just on the term's own rows, chance alone gives it more.
        noise, dominated = 0.0, 0
        for target in range(len(residuals)):
            residual, share = residuals[target], np.float32(shares[target])
            for row in range(rows):
                freedom = np.float32(1) - leverage[row] - direction[row] * direction[row]
                spread[row] = direction[row] * (residual[row] - share * direction[row]) / freedom
                dominated += freedom < np.float32(1 - _MOST_LEVERAGE)
            noise += dot(spread, 0, spread, 0, rows)
        if dominated or (cost >= 0 and gain < bar * noise * rows / after):
            continue
        for target in range(len(residuals)):
            _take_out(residuals[target], shares[target], direction)
        for row in range(rows):
            leverage[row] += direction[row] * direction[row]
        for place in range(MOST_FACTORS):
            fitted.terms.factors[count, place] = offered.factors[index, place]
        fitted.terms.costs[count], fitted.gains[count] = cost, gain
        count += 1
    return count
