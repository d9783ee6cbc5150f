"""The criterion `cv`: the leave-out squared error of a trend, and of a fuzzy surface over what that leaves."""

import functools
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rayident.problems.inputs.columns import CandidateColumns, Subset
from rayident.problems.inputs.slowness import NO_FILTER, fit_filter, rows_per_fact, whiten
from rayident.problems.inputs.surface import PER_BANDWIDTH, Floats, FuzzyRules, surface
from rayident.problems.inputs.trend import Monomials, Standard, Trend, without_inputs

_FALSE_RATE = 0.01  # of runs in which any useless input is kept
_ALLOWANCE_FOR_SHAPES = 2.0  # in evidence, since a useless input can fit by chance in more ways than one
_MOST_FACTS = 30_000  # more rows would only prove gains too small to matter
_FLOOR = 1e-3  # of the target's variance; trend and surface are not more exact than that
_BANDS, _MOST_RULES, _COST_OF_A_SURFACE = 4, 2048, 6.0
_MOST_SURFACE_GAIN = 1.5  # averaging flattens a surface, which a factor above 1 makes up for
_FILTER_ROUNDS = 3
_CACHED_BYTES = 32 << 20


class Fit(NamedTuple):
    error: float  # the share of the target's variance that is left
    loss: float  # the logarithm of the floored mean square of `residuals`
    cost: float  # of the terms, the surface and the filter
    residuals: Floats  # (target, row), after the filter
    terms: Monomials
    standard: Standard


def cost_of_an_input(candidates: int) -> float:
    """The evidence that the luckiest of so many useless candidates seldom reaches."""
    return NormalDist().inv_cdf(_FALSE_RATE / 2 / candidates) ** 2 + _ALLOWANCE_FOR_SHAPES


class CrossValidation:
    def __init__(self, columns: CandidateColumns, uses_trend: bool = True) -> None:
        self.columns, self.uses_trend = columns, uses_trend
        self.input_cost = cost_of_an_input(columns.candidates)
        targets = columns.targets[:, : columns.rows]
        covariance = np.atleast_2d(np.cov(targets)) + 1e-12 * np.eye(len(targets))
        self._dimensions = float(np.trace(covariance) ** 2 / np.square(covariance).sum())
        self._slowness = rows_per_fact(targets)
        self._plain = Standard(columns.rows, self.weight(self._slowness), _FLOOR, NO_FILTER)
        cached = functools.lru_cache(_CACHED_BYTES // columns.zeros(columns.degree + 1).nbytes)
        self._factors = cached(lambda index: columns.factors([index], columns.degree)[0])

    def weight(self, rows_for_a_fact: float) -> float:
        return self._dimensions * min(self.columns.rows / rows_for_a_fact, _MOST_FACTS)

    def score(self, subset: Subset) -> float:
        """The error, times what the model and the inputs cost."""
        fit = self.fit(subset)
        return math.exp(min(fit.loss + (fit.cost + self.input_cost * len(subset)) / self._plain.weight, 500))

    def error(self, subset: Subset) -> float:
        fit = self.fit(subset)
        return min(fit.error, self.fit_whitened(subset, fit).error) if is_slow(fit) else fit.error

    def trend(self, subset: Subset, standard: Standard, start: Monomials | None = None) -> Trend:
        factors = self.columns.zeros(len(subset) * self.uses_trend, self.columns.degree + 1)
        for own, index in zip(factors, subset, strict=False):
            own[:] = self._factors(index)
        trend = Trend(factors, self.columns.targets, standard)
        if start:
            trend.offer(start)
        trend.grow()
        return trend

    def fit(self, subset: Subset, start: Monomials | None = None) -> Fit:
        trend = self.trend(subset, self._plain, start)
        fit = _conclude(trend, 0.0)
        plain = trend.plain_inputs() if self.uses_trend else np.zeros(len(subset), bool)
        if plain.all():
            return fit
        mixed = self._with_surface(fit, np.compress(~plain, subset).tolist(), trend.fitted.residuals)
        if self._length(mixed) > self._length(fit):
            return fit
        if not self.uses_trend:
            return mixed
        # Where the data come in clusters, a trend is only in the way.
        targets = self.columns.targets
        alone = self._with_surface(fit._replace(cost=0.0, residuals=targets[:, : self.columns.rows]), subset, targets)
        return min(mixed, alone, key=self._length)

    def fit_whitened(self, subset: Subset, plain: Fit, start: Monomials | None = None) -> Fit:
        """A trend fitted to what is new in each row. Slow signals, too, tell as much this way as they have rows."""
        fits = []
        for residual in (plain.residuals, self.columns.targets[:, : self.columns.rows]):
            for _ in range(_FILTER_ROUNDS):
                taps, cost = fit_filter(residual)
                trend = self.trend(subset, Standard(self.columns.rows, self.weight(1), self._sharp_floor, taps), start)
                fits.append(_conclude(trend, cost))
                if not subset or (len(fits) > 1 and abs(self._length(fits[-1]) - self._length(fits[-2])) < 2):
                    break
                residual = trend.left_out_residuals()[1]
        return min(fits, key=self._length)

    def inherited(self, fit: Fit, larger: Subset, smaller: Subset) -> Monomials:
        return without_inputs(fit.terms, np.isin(larger, smaller), self.columns.degree + 1)

    def _length(self, fit: Fit) -> float:
        return fit.standard.weight * fit.loss + fit.cost

    @functools.cached_property
    def _sharp_floor(self) -> float:
        targets, rows = self.columns.targets, self.columns.rows
        return _FLOOR * _mean_square(whiten(targets, fit_filter(targets[:, :rows])[0], rows)[:, :rows]) + 1e-12

    def _with_surface(self, fit: Fit, inputs: Sequence[int], consequents: Floats) -> Fit:
        """`consequents` are what the rules answer, as (target, row)."""
        rows, residuals = self.columns.rows, fit.residuals
        step = -(-rows // _MOST_RULES)
        # Were the values spread evenly, the narrowest band would hold a few rules.
        narrowest = math.sqrt(12 / math.pi) * ((1 + 8 / len(inputs)) * step / rows) ** (1 / len(inputs))
        points = self.columns.values(inputs)
        points *= PER_BANDWIDTH / narrowest / math.sqrt(2) ** (_BANDS - 1)
        centres, outputs = (np.ascontiguousarray(part[:, :rows:step]) for part in (points, consequents))
        gap = min(int(2 * (self._slowness - 1)), rows // 8)
        heights = surface(points, rows, FuzzyRules(centres, outputs, step, gap), _BANDS).reshape(_BANDS, -1)
        agreement, squares = heights @ residuals.ravel(), np.square(heights).sum(axis=1) + 1e-30
        gains = np.clip(agreement / squares, 0, _MOST_SURFACE_GAIN)
        band = (gains * (2 * agreement - gains * squares)).argmax()
        residuals = residuals - gains[band] * heights[band].reshape(residuals.shape)
        error = _mean_square(residuals)
        return fit._replace(
            error=error, loss=math.log(error + _FLOOR), cost=fit.cost + _COST_OF_A_SURFACE, residuals=residuals
        )


def is_slow(fit: Fit) -> bool:
    return rows_per_fact(fit.residuals) > 1


def _conclude(trend: Trend, filter_cost: float) -> Fit:
    filtered, plain = trend.left_out_residuals()
    loss = math.log(_mean_square(filtered) + trend.standard.floor)
    return Fit(_mean_square(plain), loss, trend.cost + filter_cost, filtered, trend.terms, trend.standard)


def _mean_square(residuals: Floats) -> float:
    return float(np.square(residuals).sum(dtype=float)) / residuals.shape[1]
