"""Find the kind of noise before a search, from the residuals of a quick and flexible fit."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import spread
from rayident.expression.tree import Variable

Numbers = NDArray[np.float64]

_ROWS_TO_FIT = 2_000  # enough for a few dozen coefficients
_MOST_CANDIDATES, _MOST_INPUTS = 300, 8  # that are looked at, and used; more would need more rows than most tables have
_ROWS_FOR_A_FEATURE = 3
_NEIGHBOURS = 5

_LEAST_SPAN = 30  # largest over smallest target; over less, the two losses give about the same model
_LARGEST_SCATTER = 0.12  # of the spread of the logarithm; a looser fit's residuals say more of it than of the noise
_LEAST_SLOPE = -0.4  # of the relative errors by the value, both as logarithms: 0 if they grow with it, -1 if not at all
_MOST_LIKENESS = 0.5  # of neighbours' residuals; with more, they are no noise
_NO_SCATTER = 1e-4

# In robust standard deviations. A heavy tail thins out from the first to the second, and wild rows lie beyond it.
_TAIL, _WILD = 4.0, 8.0
_MOST_WILD_SHARE, _FEWEST_ROWS_FOR_WILD_ONES = 0.1, 30
_PEAK_SHARE = 0.1  # of the rows, at each end of the fit; a true peak stands where the fit already rises
_REWEIGHTINGS = 8


class _Fit(NamedTuple):
    residuals: Numbers  # had each row been left out
    coefficients: Numbers


def errors_grow_with_the_value(sample: Sample, candidates: Sequence[Variable]) -> bool:
    """Then the logarithm of the target has even noise. Of more inputs, those left out would pass for such noise."""
    magnitudes = sample.target * np.sign(sample.target[0])
    if len(candidates) > _MOST_INPUTS or not 0 < _LEAST_SPAN * magnitudes.min() < magnitudes.max():
        return False
    sample = sample.thinned(_ROWS_TO_FIT)
    target = np.log(np.abs(sample.target))
    inputs = _strongest(sample, candidates, target)
    if not inputs:
        return False
    levels = [np.log(values) if values.min() > 0 else values for values in inputs]
    bends = [form for values in inputs for form in ((values, 1 / values) if values.min() > 0 else (values**2,))]
    nested = [levels, levels + bends, levels + bends + _products(levels)]
    fits = [_fit(_design(each), target) for each in nested if _ROWS_FOR_A_FEATURE * len(each) <= len(target)]
    if not fits:
        return False
    residuals = min((fit.residuals for fit in fits), key=spread)
    if spread(residuals) < _NO_SCATTER:
        return True
    slope = np.polyfit(target, np.log(np.abs(residuals) + 0.1 * np.median(np.abs(residuals)) + _NO_SCATTER), 1)[0]
    nearest = _neighbours(_design(levels), np.arange(len(target)))[:, 0]
    likeness = np.corrcoef(residuals, residuals[nearest])[0, 1]
    is_noise = likeness < _MOST_LIKENESS and spread(residuals) < _LARGEST_SCATTER * spread(target)
    return bool(is_noise and slope > _LEAST_SLOPE)


def find_wild_rows(sample: Sample, candidates: Sequence[Variable], is_relative: bool) -> Rows:
    """A few rows whose target is far from what all others, and their own neighbours, would have it be."""
    none, target = sample.rows[:0], np.log(np.abs(sample.target)) if is_relative else sample.target
    inputs = _strongest(sample, candidates, _ranks(target)) if len(sample) >= _FEWEST_ROWS_FOR_WILD_ONES else []
    if not inputs:
        return none
    ranks = [*map(_ranks, inputs)]  # so that no row has much leverage
    features = [*ranks, *(each**2 for each in ranks), *_products(ranks), *(each**3 for each in ranks)]
    design = _design(features[: len(target) // (2 * _ROWS_FOR_A_FEATURE)])
    outputs = _robust_outputs(design, (target - np.median(target)) / spread(target)) * spread(target) + np.median(
        target
    )
    residuals = target - outputs
    if not (scale := _robust_spread(residuals)) > _NO_SCATTER * spread(target):
        return none
    distances = np.abs(residuals) / scale
    suspects = np.flatnonzero(distances > _WILD)
    if not np.count_nonzero(distances > _TAIL) - len(suspects) < len(suspects) <= _MOST_WILD_SHARE * len(target):
        return none
    around = residuals[_neighbours(_design(ranks), suspects)]
    is_alone = np.abs(residuals[suspects]) > _WILD * np.median(np.abs(around), axis=1)
    is_a_peak = _ranks(outputs)[suspects] * np.sign(residuals[suspects]) > 1 - 2 * _PEAK_SHARE
    # Wild rows turn up anywhere, so then those at a peak are wild too.
    are_wild = np.mean(is_alone & ~is_a_peak) > 0.5
    return sample.rows[suspects[is_alone]] if are_wild else none


def _strongest(sample: Sample, candidates: Sequence[Variable], target: Numbers) -> list[Numbers]:
    """The values of those without gaps that correlate best."""
    columns = [sample[name] for name in candidates] if len(candidates) <= _MOST_CANDIDATES else []
    columns = [values for values in columns if np.ptp(values) > 0]
    if len(columns) <= _MOST_INPUTS:
        return columns
    return sorted(columns, key=lambda values: -abs(np.corrcoef(_ranks(values), target)[0, 1]))[:_MOST_INPUTS]


def _ranks(values: Numbers) -> Numbers:
    """From -1 to 1, and equal for equal values."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((2 * counts.cumsum() - counts) / len(values) - 1)[places]


def _products(features: list[Numbers]) -> list[Numbers]:
    centred = [values - values.mean() for values in features]
    return [first * second for first, second in itertools.combinations(centred, 2)]


def _design(features: list[Numbers]) -> Numbers:
    """As (row, feature): standardised, and with a constant."""
    with np.errstate(all="ignore"):
        standard = [np.nan_to_num((values - values.mean()) / spread(values), posinf=0, neginf=0) for values in features]
    return np.column_stack([np.ones(len(features[0])), *standard])


def _fit(design: Numbers, target: Numbers) -> _Fit:
    inverse = np.linalg.pinv(design.T @ design, hermitian=True)
    coefficients, leverages = inverse @ (target @ design), (design @ inverse * design).sum(axis=1)
    return _Fit((target - design @ coefficients) / np.maximum(1 - leverages, 1e-3), coefficients)


def _robust_outputs(design: Numbers, target: Numbers) -> Numbers:
    """By Cauchy's weights, from the median on."""
    step = -(-len(target) // _ROWS_TO_FIT)
    some, own, residuals = design[::step], target[::step], target[::step]
    for _ in range(_REWEIGHTINGS):
        roots = 1 / np.hypot(1, residuals / (2 * _robust_spread(residuals) or 1))
        coefficients = _fit(some * roots[:, None], own * roots).coefficients
        residuals = own - some @ coefficients
    return design @ coefficients


def _robust_spread(residuals: Numbers) -> float:
    return 1.4826 * float(np.median(np.abs(residuals)))


def _neighbours(points: Numbers, places: Rows) -> Rows:
    """For each place, those of its nearest other rows, the nearest first."""
    others = np.arange(0, len(points), -(-len(points) // _ROWS_TO_FIT))
    distances = np.square(points[others]).sum(axis=1) - 2 * points[places] @ points[others].T
    distances[places[:, None] == others] = np.inf
    nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    return others[np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(axis=1), 1)]
