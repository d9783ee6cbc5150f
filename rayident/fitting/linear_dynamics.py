"""The linear model for a free run. Folds in time choose its order, its ridge, and how far it is tuned on the run."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import roots_of
from rayident.expression.feedback import propagate_each
from rayident.expression.postfix import flatten
from rayident.expression.simplifying import Product, weighted_sum
from rayident.expression.tree import Tree, Variable, as_signal
from rayident.fitting.linear import Matrix
from rayident.fitting.sensitivity import Dynamics

_FOLDS = 4
_ORDERS = (1, 2, 3, 4, 6, 10, 16, 25)  # and all that there are
_RIDGES = np.geomspace(1e-12, 1e-1, 12)  # on standardised columns, for each row; a fast-sampled plant bears hardly any
_STEPS = 10  # of Levenberg-Marquardt. Stopping early is what holds the tuning back
_TRIES_OF_A_STEP = 6
_LOW_ORDER = 3  # noise on the lags of the target misleads a fit one step ahead most at low orders, so one is tuned too
_RUNAWAY = 1e250  # sums of larger squares could overflow
_LEAST_GAIN = 0.01  # for a model with more coefficients or more tuning to be preferred

Mask = NDArray[np.bool_]


class Recipe(NamedTuple):
    columns: Rows  # of a `LinearRun`
    ridge: float
    steps: int = 0


class LinearRun:
    """Weighted sums of a constant, the inputs and the lags of the target, run freely over the rows of a sample."""

    def __init__(self, dynamics: Dynamics, sample: Sample, inputs: Sequence[Variable]) -> None:
        run = dynamics.run_over(sample, inputs)
        run.outputs(flatten(dynamics.guess, run.names, np.float64))  # which fills in each run's first lags
        self.names, self._lags, self.rows = run.names, run.lags, np.sort(sample.rows) - run.span.start
        self.first_lag = 1 + len(run.names) - len(run.lags)  # among the columns
        self._is_fed = run.is_run & (run.ages() >= run.lags[:, None])
        self._given = np.vstack([np.ones(len(run.span)), np.where(run.is_run, run.columns, 0)])
        self._given[self.first_lag :] *= ~self._is_fed

        ordered = sample.at(np.sort(sample.rows))
        self.target, self.roots = ordered.target, roots_of(ordered.weights, len(ordered))
        measured = sample.whole_target
        between = np.interp(np.arange(len(measured)), ordered.rows, ordered.target)
        run.feed(np.append(np.where(np.isnan(measured), between, measured), np.nan))
        columns = np.nan_to_num(run.columns[:, self.rows], nan=dynamics.guess)
        self._means, self._spreads = (
            columns.mean(axis=1),
            np.where(np.ptp(columns, axis=1), columns.std(axis=1), np.inf),
        )
        self._standard = np.vstack([np.ones(len(ordered)), (columns - self._means[:, None]) / self._spreads[:, None]])

    def one_step(self, counts: Mask, columns: Rows, ridges: Matrix) -> Matrix:
        """Fitted to the measured lags on the rows that count, as (ridge, column). Column 0 must be among `columns`."""
        design, target = self._standard[columns][:, counts] * self.roots[counts], (self.target * self.roots)[counts]
        level = self.target[counts].mean()
        variances, directions = np.linalg.eigh(design @ design.T)
        pulls = directions.T @ (design @ (target - level * self.roots[counts]))
        factors = np.zeros((len(ridges), len(self._given)))
        factors[:, columns] = pulls / (variances.clip(0) + ridges[:, None] * len(target)) @ directions.T
        factors[:, 1:] /= self._spreads
        factors[:, 0] += level - factors[:, 1:] @ self._means
        return factors

    def squares(self, factors: Matrix) -> Matrix:
        """Of each row's weighted error; infinite where it has run away."""
        with np.errstate(all="ignore"):
            squares = np.square((self._outputs(factors)[self.rows] - self.target) * self.roots)
        return np.where(squares < _RUNAWAY, squares, np.inf)

    def tuned(self, factors: Matrix, counts: Mask, columns: Rows) -> Iterator[Matrix]:
        """These factors, and then those after each step on the error of the run, without end."""
        damping, error = 1e-3, self.squares(factors)[counts].sum()
        while True:
            yield factors
            if not (np.isfinite(error) and damping < 1e6):
                continue
            outputs = self._outputs(factors)
            slopes = self._slopes(factors, outputs, columns)[:, self.rows[counts]] * self.roots[counts]
            scales = np.linalg.norm(slopes, axis=1) + 1e-300
            if not np.isfinite(scales).all():
                continue
            slopes /= scales[:, None]
            variances, directions = np.linalg.eigh(slopes @ slopes.T)
            pulls = directions.T @ (slopes @ ((self.target - outputs[self.rows]) * self.roots)[counts])
            for _ in range(_TRIES_OF_A_STEP):
                trial = factors.copy()
                trial[columns] += directions @ (pulls / (variances.clip(0) + damping)) / scales
                if (reached := self.squares(trial)[counts].sum()) < error:
                    factors, error, damping = trial, reached, damping / 10
                    break
                damping *= 10

    def formula(self, factors: Matrix) -> Tree:
        """With as few digits as leave its error as it is."""
        bar = (1 + _LEAST_GAIN / 5) * self.squares(factors).sum()
        rounded = (np.array([float(f"{factor:.{digits}g}") for factor in factors]) for digits in range(3, 16))
        intercept, *slopes = next((each for each in rounded if self.squares(each).sum() <= bar), factors).tolist()
        return weighted_sum(intercept, slopes, [Product((name,), ()) for name in self.names])

    def _outputs(self, factors: Matrix) -> Matrix:
        return self._passed((factors @ self._given)[None], factors)[0]

    def _slopes(self, factors: Matrix, outputs: Matrix, columns: Rows) -> Matrix:
        direct = self._given[columns]
        for values, lag in zip(direct, columns - self.first_lag, strict=True):
            if lag >= 0:
                values += np.where(self._is_fed[lag], np.roll(outputs, self._lags[lag]), 0)
        return self._passed(direct, factors)

    def _passed(self, series: Matrix, factors: Matrix) -> Matrix:
        """In place, through the model's own feedback."""
        used = np.flatnonzero(factors[self.first_lag :])
        propagate_each(series, factors[self.first_lag + used, None] * self._is_fed[used], self._lags[used])
        return series


def choose_recipe(run: LinearRun) -> Recipe:
    """Each fold is a block of time. The model is fitted to the others, and judged by its free run through that one."""
    blocks = np.arange(len(run.rows)) * _FOLDS // len(run.rows) == np.arange(_FOLDS)[:, None]
    found: list[tuple[float, Recipe]] = []
    for columns in _orders(run):
        errors = sum(
            np.array([run.squares(factors)[block].sum() for factors in run.one_step(~block, columns, _RIDGES)])
            for block in blocks
        )
        found.append((float(np.min(errors)), Recipe(columns, float(_RIDGES[np.argmin(errors)]))))
    low = [entry for entry in found if np.count_nonzero(entry[1].columns >= run.first_lag) <= _LOW_ORDER]
    for recipe in {id(own): own for own in (_plainest_of(found), _plainest_of(low))}.values():
        errors = sum(
            np.array([run.squares(factors)[block].sum() for factors in _path(run, ~block, recipe, _STEPS)])
            for block in blocks
        )
        found += [(error, recipe._replace(steps=steps)) for steps, error in enumerate(np.ravel(errors).tolist())]
    return _plainest_of(found)


def fit_by_recipe(run: LinearRun, recipe: Recipe) -> Tree:
    *_, factors = _path(run, np.ones(len(run.rows), bool), recipe, recipe.steps)
    return run.formula(factors)


def _path(run: LinearRun, counts: Mask, recipe: Recipe, steps: int) -> Iterator[Matrix]:
    (start,) = run.one_step(counts, recipe.columns, np.array([recipe.ridge]))
    return itertools.islice(run.tuned(start, counts, recipe.columns), steps + 1)


def _plainest_of(found: list[tuple[float, Recipe]]) -> Recipe:
    """Of those that are about as good as the best."""
    bar = (1 + 2 * _LEAST_GAIN) * min(error for error, _ in found)
    return min((own for error, own in found if error <= bar), key=lambda own: (len(own.columns), own.steps))


def _orders(run: LinearRun) -> Iterator[Rows]:
    """The first few lags of the target: with as many of each input, and with all, for a delay."""
    signals = [*map(as_signal, run.names)]
    is_a_lag = np.arange(1, 1 + len(signals)) >= run.first_lag
    firsts = {signal.column: signal.steps for signal in sorted(signals, key=lambda signal: -signal.steps)}
    ranks = np.array([signal.steps - firsts[signal.column] for signal in signals])
    masks = [
        (ranks < order + ~is_a_lag) | (has_all & ~is_a_lag) for order in (*_ORDERS, np.inf) for has_all in (False, True)
    ]
    return (np.flatnonzero(np.append(True, mask)) for mask in np.unique(masks, axis=0))
