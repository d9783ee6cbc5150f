"""Finish formulas that feed back their output, by their error in a free run."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rayident.data.dataset import Dataset
from rayident.data.sample import GOLDEN_STEP, Sample
from rayident.data.statistics import RowWeights, roots_of, spread
from rayident.expression.evaluation import evaluate
from rayident.expression.feedback import propagate_each
from rayident.expression.postfix import flatten
from rayident.expression.simplifying import distinct_terms, summands, unclipped, weighted_sum, within
from rayident.expression.tree import Tree, Variable, as_signal, freed, history_of, variables
from rayident.models.constants import Fitter
from rayident.models.finishing import LOSS_BY_POLISHING, Candidate, Finisher
from rayident.models.linear import Matrix, shorten
from rayident.models.polishing import shortened, without_unused_branches
from rayident.models.sensitivity import Dynamics, gains_of
from rayident.settings import Settings

SIZE_OF_THE_GUARD = 4
_STEPS = 12
_SETTLINGS_IN_A_RECORD = 20
_COST_OF_SIZE_FOR_ONE_SWING, _LARGEST_COST_OF_SIZE = 0.2, 0.03
_RISK_OF_A_POLE = 1.2
_ROWS_OF_A_STRETCH, _LONGEST_STRETCH, _LEAD = 4_000, 100_000, 200
_ROWS_TO_POLISH_ON = 30_000
_SHARE_AT_A_LIMIT = 0.005


class Linearised(NamedTuple):
    """Near one run, the effect of a formula on the run is that of its values passed through `gains`.

    So least squares on terms that were passed through them is a Gauss-Newton step on the error of the free run.
    """

    inputs: dict[Variable, Matrix]  # on consecutive rows
    gains: Matrix
    lags: np.ndarray
    target: Matrix  # what the passed formula should be
    roots: Matrix  # of the weights; 0 for rows that only carry the run on
    sample: Sample  # the rows that count

    def passed(self, series: Matrix) -> Matrix:
        propagate_each(series := np.array(series, float), self.gains, self.lags)
        return series


class DynamicFinisher(Finisher):
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        super().__init__(dataset, settings)
        self.is_small, target = False, self.known.target  # errors of neighbouring rows are far from independent
        self.dynamics = Dynamics(dataset.target, float(target.mean()), settings.horizon or 0)
        self._ends = low, high = float(target.min()), float(target.max())
        saturates = [np.count_nonzero(target == end) > max(_SHARE_AT_A_LIMIT * len(target), 3) for end in self._ends]
        self._limits: tuple[float, ...] = (
            max(low if saturates[0] else -np.inf, self.constraints.low),
            min(high if saturates[1] else np.inf, self.constraints.high),
        )
        self.linearised: Linearised | None = None
        # A slow process has as few independent errors as it has swings.
        swings = len(target) / _memory(dataset.train.all_targets[np.sort(self.known.rows)])
        self.cost_of_size = max(self.cost_of_size, min(_COST_OF_SIZE_FOR_ONE_SWING / swings, _LARGEST_COST_OF_SIZE))

    @property
    def size_of_clipping(self) -> int:
        return SIZE_OF_THE_GUARD

    def linearise(self, pilot: Tree | None, names: list[Variable], turn: int, on_measured: bool) -> Linearised:
        """Near the pilot's run, or near the measured values. Each turn takes another stretch of a long record."""
        sample = _stretch(self.dataset.train, _ROWS_OF_A_STRETCH, turn)
        run = replace(self.dynamics, lead=_LEAD).run_over(sample, names)
        measured, span = sample.all_targets, slice(run.span.start, run.span.stop)
        nodes = flatten(0.0 if pilot is None else pilot, run.names, np.float64)
        outputs = run.outputs(nodes)
        if on_measured or pilot is None or not np.isfinite(outputs[run.is_run]).all():
            known = np.sort(self.known.rows)
            filled = np.where(np.isnan(measured), np.interp(np.arange(len(measured)), known, measured[known]), measured)
            run.feed(np.append(filled, np.nan))
            outputs, run.columns = filled[span], np.nan_to_num(run.columns, nan=self.dynamics.guess)
        is_free = (outputs > self._limits[0]) & (outputs < self._limits[1])
        gains = gains_of(run, nodes) * [np.roll(is_free, lag) for lag in run.lags]
        roots = np.zeros(len(run.span))
        roots[sample.rows - span.start] = roots_of(sample.weights, len(sample))
        kept, matters = run.is_run, gains.any(axis=1)
        inputs = dict(zip(run.names, run.columns[:, kept], strict=True))
        view = Linearised(
            inputs, gains[matters].compress(kept, 1), run.lags[matters], outputs[kept], (roots * is_free)[kept], sample
        )
        with np.errstate(all="ignore"):
            target = view.passed(view.target[None])[0] + np.nan_to_num(measured[span] - outputs)[kept]
        if not np.abs(target).max() < 1e6 * np.abs(self._ends).max():  # the pilot is unstable along these values
            return self.linearise(None, names, turn, True)
        self.linearised = view._replace(target=target)
        return self.linearised

    def finish(self, found: Iterable[Tree]) -> Candidate | None:
        if not ((terms := distinct_terms(found)) and (view := self.linearised)):
            return super().finish([])
        values = evaluate([1.0, *(term.times(1.0) for term in terms)], view.inputs, len(view.target))
        with np.errstate(all="ignore"):
            design = view.passed(values) * view.roots
            if not np.isfinite(scales := np.linalg.norm(design, axis=1) + 1e-300).all():
                return None
        intercept, *slopes = (
            np.linalg.lstsq((design / scales[:, None]).T, view.target * view.roots)[0] / scales
        ).tolist()
        return self.finish_typed(freed(weighted_sum(intercept, slopes, terms)), _STEPS)

    def finish_typed(self, tree: Tree, most_steps: int) -> Candidate | None:
        """Only the chosen model is fitted to the validation rows too."""
        sample = self.linearised.sample if self.linearised else _stretch(self.dataset.train, _ROWS_OF_A_STRETCH, 0)
        estimate = (fitter := self._fitter(sample, sample.weights)).fit(unclipped(tree), most_steps)
        if not estimate:
            return None
        tree = without_unused_branches(shortened(estimate, fitter).tree, fitter, self._fitter(self.known, None))
        return self._tried(tree)

    def linear(self, variables: list[Tree], correlations: Matrix) -> Candidate | None:  # type: ignore[override]
        """Fitted one step ahead, as such models are."""
        plain = Finisher(self.dataset.complete_for(self.dataset.feedback), self.settings)
        return plain.linear(variables, correlations) if len(plain.dataset.searched) > len(variables) else None

    def weights_near(self, tree: Tree, sample: Sample) -> RowWeights:
        return self.head.reweigh(self._outputs(within(tree, *self._limits), sample), sample.target, sample.weights)

    def polished(self, candidate: Candidate) -> Candidate:
        polished = super().polished(replace(candidate, trees=[unclipped(candidate.trees[0])]))
        check = self._tried(polished.trees[0])
        return (
            replace(polished, trees=check.trees)
            if check and check.miss < LOSS_BY_POLISHING * candidate.miss
            else candidate
        )

    def _rows_to_polish_on(self) -> Sample:
        return _stretch(self.known, _ROWS_TO_POLISH_ON, 0)

    def _fitter(self, sample: Sample, weights: RowWeights) -> Fitter:
        """For formulas without their limits, which stay as they are."""
        respond = replace(self.dynamics, lead=_LEAD).respond
        return Fitter(sample, weights, lambda tree, rows: respond(within(tree, *self._limits), rows))

    def _outputs(self, tree: Tree, sample: Sample) -> Matrix:
        return self.dynamics.respond(tree, sample).outputs()[None]

    def _tried(self, bare: Tree) -> Candidate | None:
        """Any formula but a stable linear one could run away on inputs that it has not met, so it gets limits."""
        (low, high), limits = self._ends, self._limits
        if not self._is_linear_and_settles(bare):
            far = (shorten(end, (high - low) / 4) for end in (low - (high - low) / 2, high + (high - low) / 2))
            limits = tuple(own if np.isfinite(own) else end for own, end in zip(limits, far, strict=True))
        trees = [within(bare, *limits)]
        candidate = self._judged(trees, trees, self._outputs(trees[0], self.known))
        has_poles = bool(self.constraints.poles(trees[0], may_cross_zero=True))
        return candidate and replace(candidate, miss=candidate.miss * _RISK_OF_A_POLE**has_poles)

    def _is_linear_and_settles(self, tree: Tree) -> bool:
        """Within a small share of the record, so that the data have shown where."""
        if not all(isinstance(term.times(1.0), Variable) for term in distinct_terms(summands(tree))):
            return False
        names, depth = variables(tree), history_of(self.dataset.feedback)
        probes = {
            name: np.eye(depth + 1)[as_signal(name).steps] if name in self.dataset.feedback else np.zeros(depth + 1)
            for name in names
        }
        outputs = evaluate([tree], probes, depth + 1)[0]
        slowest = np.abs(np.roots([1, *(outputs[0] - outputs[1:])])).max(initial=0)
        return bool(slowest < 1 - _SETTLINGS_IN_A_RECORD / len(self.known))


def _memory(series: Matrix) -> int:
    """The rows after which it is hardly correlated with itself any more."""
    spectrum = np.fft.rfft((series - series.mean()) / spread(series), 2 * len(series))
    correlations = np.fft.irfft(np.abs(spectrum) ** 2)[: len(series)] / len(series)
    return int(np.argmax(correlations < 1 / np.e))


def _stretch(sample: Sample, most: int, turn: int) -> Sample:
    """Consecutive rows of it. Successive turns are spread evenly over the record."""
    rows = np.sort(sample.rows)
    first = int(turn * GOLDEN_STEP % 1 * max(len(rows) - most, 0))
    rows = rows[first : first + most]
    return sample.at(rows[rows < rows[0] + _LONGEST_STRETCH])
