"""Look for leads: candidates that, alone or in pairs, correlate with what a subset leaves unexplained.

Correlations of polynomials are matrix products, which makes them far cheaper than binned surfaces.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.evolution.workers import chunks_of
from rayident.problems.inputs.columns import CandidateColumns, Subset
from rayident.problems.inputs.cross_validation import is_slow
from rayident.problems.inputs.evidence import Evidence
from rayident.problems.inputs.slowness import NO_FILTER, whiten
from rayident.problems.inputs.surface import Floats
from rayident.problems.inputs.trend import COST_OF_LEAVING_OUT, Standard, sharpness_of

Numbers = NDArray[np.float64]

PAIRS_KEPT = 16
_VALUES_AT_ONCE = 1 << 18  # stay in the second-level cache
_LOW_DEGREES = 3
_MOST_PARTNERS = 16
_MOST_PAIR_TARGETS = 3
_ROWS_FOR_COSTLY_LEADS, _DEGREE_OF_WAVES = 2_000, 7
_COST_OF_A_PARTNER = 8.0
_COST_OF_A_SQUARE = 3.0


class Singles(NamedTuple):
    """The evidence for each candidate."""

    mean: Numbers  # that it moves the residual, alone or times a term of the trend
    spread: Numbers  # that it moves the residual's size, as a factor of a larger product does
    likeness: Numbers  # (candidate, chosen input): about the share of variance that they have in common

    @classmethod
    def joined(cls, parts: Iterable["Singles"]) -> "Singles":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Pairs(NamedTuple):
    members: NDArray[np.int64]  # (pair, 2)
    evidence: Numbers

    @classmethod
    def best_of(cls, *groups: "Pairs") -> "Pairs":
        members, evidence = (np.concatenate(parts) for parts in zip(*groups, strict=True))
        order = np.argsort(-evidence, kind="stable")[:PAIRS_KEPT]
        return cls(members[order], evidence[order])


NO_PAIRS = Pairs(np.zeros((0, 2), np.int64), np.zeros(0))


class Probes(NamedTuple):
    """One view of a subset's residual. Each series is scaled so that its squared correlations are evidence."""

    standard: Standard
    residuals: Floats
    basis: Floats  # of the trend
    partnered: Floats  # the residual times the trend's main terms
    size: Floats
    pulls: Floats  # for unfiltered columns


class Screen:
    def __init__(self, evidence: Evidence, subset: Subset) -> None:
        self.columns: CandidateColumns = evidence.criterion.columns
        self._head = self.columns.head(rows_for_pairs(self.columns.candidates))
        fits = [evidence.fit(subset)]
        fits += [evidence.whitened(subset)] if is_slow(fits[0]) else []
        self._views = []
        for fit in fits:
            trend = evidence.criterion.trend(subset, fit.standard)
            residuals, rows = self.columns.zeros(len(fit.residuals)), self.columns.rows
            residuals[:, :rows] = fit.residuals
            partners = 1 + np.argsort(-trend.fitted.gains[1 : trend.count], kind="stable")[:_MOST_PARTNERS]
            size = self.columns.zeros(1)
            size[0, :rows] = np.linalg.norm(fit.residuals, axis=0)
            size[0, :rows] -= size[0, :rows].mean()
            weight = evidence.criterion.weight(1)
            self._views.append(
                Probes(
                    fit.standard,
                    residuals * np.float32(np.sqrt(weight / np.exp(fit.loss)) / rows),
                    trend.fitted.basis[: trend.count, : trend.stride].copy(),
                    _unit(trend.fitted.products[partners] * _leading(residuals)[0]) * np.sqrt(weight / rows),
                    _unit(size),
                    _leading(trend.pulls()),
                )
            )
        self._chosen = self.columns.factors(subset, 2)[:, 1:].reshape(-1, residuals.shape[1]) / np.float32(rows)

    def singles(self, candidates: Sequence[int]) -> Singles:
        at_once = max(_VALUES_AT_ONCE // self.columns.rows // self.columns.degree, 1)
        parts = map(self._singles, chunks_of(candidates, at_once))
        return Singles.joined(parts)

    def pairs(self, first: Sequence[int], second: Sequence[int]) -> Pairs:
        """The best products of a line or parabola in one of `first` with one in `second`."""
        view, rows = self._views[-1], self._head.rows
        sides = [self._pair_factors(first)]
        sides += sides if first == second else [self._pair_factors(second)]
        (left, left_sharpness, left_noise), (right, right_sharpness, right_noise) = sides
        evidence = sum(np.square((left * pull[: left.shape[1]]) @ right.T) for pull in view.pulls)
        evidence *= self.columns.rows / rows / left_noise[:, None]
        evidence /= right_noise * np.maximum(left_sharpness[:, None], right_sharpness)
        by_degree = evidence.reshape(len(first), 2, len(second), 2)
        best = np.maximum(by_degree[:, 0, :, 0], by_degree[:, 1, :, 1] - 2 * _COST_OF_A_SQUARE)
        best = np.maximum(best, np.maximum(by_degree[:, 0, :, 1], by_degree[:, 1, :, 0]) - _COST_OF_A_SQUARE)
        best = np.triu(best, 1) if first == second else best
        partners = best.argmax(axis=1)  # one pair for each candidate, lest its lags or twins crowd out all others
        members = np.column_stack([first, np.take(second, partners)])
        return Pairs.best_of(Pairs(members, best.max(axis=1).astype(float)))

    def wavy_pair(self, candidates: Sequence[int]) -> tuple[float, Subset]:
        """The evidence for the best pair by all their products up to a high degree, which only a few can afford."""
        columns = self.columns.head(_ROWS_FOR_COSTLY_LEADS)
        degree = min(columns.degree, _DEGREE_OF_WAVES)
        factors = columns.factors(candidates, degree)[:, 1:].reshape(degree * len(candidates), -1)
        pull = self._views[-1].pulls[0, : factors.shape[1]]
        # The product of a matrix with its own transpose takes half the time.
        rising, falling = (factors[:, side > 0] * np.sqrt(side[side > 0]) for side in (pull, -pull))
        squares = np.square(rising @ rising.T - falling @ falling.T) * np.float32(self.columns.rows / columns.rows)
        evidence = np.triu(squares.reshape(len(candidates), degree, -1, degree).sum(axis=(1, 3)) - degree**2, 1)
        return float(evidence.max()), tuple(
            candidates[place] for place in divmod(int(evidence.argmax()), len(candidates))
        )

    def triple(self, candidates: Sequence[int]) -> tuple[float, Subset]:
        """The evidence for the best product of three, which neither its factors nor their pairs need betray."""
        columns = self.columns.head(_ROWS_FOR_COSTLY_LEADS)
        lines = columns.factors(candidates, 1)[:, 1]
        pull = self._views[-1].pulls[0, : lines.shape[1]]
        best: tuple[float, Subset] = 0.0, ()
        for first in range(len(candidates) - 2):
            rest = lines[first + 1 :]
            evidence = np.triu(np.square((rest * (lines[first] * pull)) @ rest.T), 1) * self.columns.rows / columns.rows
            others = (candidates[first + 1 + place] for place in divmod(int(evidence.argmax()), len(rest)))
            best = max(best, (float(evidence.max()), (candidates[first], *others)))
        return best

    def _pair_factors(self, candidates: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        view = self._views[-1]
        factors = self._head.factors(candidates, 2)[:, 1:].reshape(2 * len(candidates), -1)
        squares = np.square(view.residuals[:, : factors.shape[1]]).sum(axis=0)
        noise = np.maximum(np.square(factors) @ squares / (squares.sum() + 1e-30), 1)
        return factors, sharpness_of(factors, view.standard._replace(rows=self._head.rows)), noise

    def _singles(self, candidates: Sequence[int]) -> Singles:
        plain = self.columns.factors(candidates, self.columns.degree)
        count, degrees, stride = plain.shape
        costs = 2 * np.log(np.maximum(np.arange(degrees), 1)) + COST_OF_LEAVING_OUT * len(self.columns.targets)
        mean = spread = np.zeros(count)
        for view in self._views:
            factors = plain
            if view.standard.taps is not NO_FILTER:
                filtered = whiten(plain.reshape(-1, stride), view.standard.taps, self.columns.rows)
                factors = (_unit(filtered) * np.float32(np.sqrt(self.columns.rows))).reshape(plain.shape)
            low = factors[:, :_LOW_DEGREES].reshape(-1, stride)
            curves = np.square(factors.reshape(-1, stride) @ view.residuals.T).sum(axis=1).reshape(count, degrees)
            # Only what is new in a candidate can correlate with the residual.
            known = np.square(low @ view.basis.T).sum(axis=1).reshape(count, -1) / self.columns.rows
            curves[:, :_LOW_DEGREES] /= np.maximum(1 - known, 1e-4)
            own = curves[:, :2].max(axis=1) + (curves - costs - 2)[:, 2:].clip(0).sum(axis=1)
            partnered = np.square(low @ view.partnered.T).reshape(count, -1).max(axis=1, initial=0)
            mean = np.maximum(mean, np.maximum(own, partnered - _COST_OF_A_PARTNER))
            sizes = np.square(factors[:, 1:5] @ view.size[0])
            spread = (sizes - costs[1:5]).clip(0).sum(axis=1)
        shared = np.square(plain[:, 1 : _LOW_DEGREES + 1].reshape(-1, stride) @ self._chosen.T)
        shared = shared.reshape(count, len(shared) // count, len(self._chosen) // 2, 2)
        return Singles(mean, spread, shared.sum(axis=1).max(axis=2))


def rows_for_pairs(candidates: int) -> int:
    return min(max(5_000_000_000 // candidates**2, 2_000), 20_000)


def _unit(series: Floats) -> Floats:
    return series / (np.linalg.norm(series, axis=1, keepdims=True) + np.float32(1e-30))


def _leading(residuals: Floats) -> Floats:
    """The mixtures of the targets that vary most."""
    directions = np.linalg.eigh(residuals @ residuals.T)[1][:, ::-1]
    return directions[:, :_MOST_PAIR_TARGETS].T @ residuals
