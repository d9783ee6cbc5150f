"""Formulas that feed back their output, fitted and chosen by their error in a free run.

Near one run, the effect of a formula on the run is that of its values passed through a recursive filter. So least
squares on filtered terms is a Gauss-Newton step on the error of the free run.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from rayident.data.preparation.dataset import Dataset
from rayident.data.table.sample import GOLDEN_STEP, Sample
from rayident.data.table.statistics import RowWeights, roots_of, spread
from rayident.expression.evaluation import evaluate
from rayident.expression.postfix import flatten
from rayident.expression.simplifying import distinct_terms, is_a_weighted_sum, unclipped, weighted_sum, within
from rayident.expression.tree import Tree, Variable, as_signal, freed, history_of, variables
from rayident.fitting.candidates import Candidate
from rayident.fitting.constants import MOST_ROWS_TO_REFIT, Fitter, Response
from rayident.fitting.cross_validation import MOST_INPUTS
from rayident.fitting.linear import Matrix, shorten
from rayident.fitting.linear_dynamics import LinearRun, choose_recipe, fit_by_recipe
from rayident.fitting.polishing import shortened, without_unused_branches
from rayident.fitting.sensitivity import Dynamics, gains_of
from rayident.fitting.tasks.regression import LOSS_BY_POLISHING, RegressionTask
from rayident.fitting.tasks.task import Rounds
from rayident.model.record import ModelRecord
from rayident.problems.formulas.least_squares import Filter, LeastSquares
from rayident.problems.formulas.table import SearchTable
from rayident.settings import Settings
from rayident.settings.evolution import EvolutionSettings
from rayident.settings.formulas import SMALLEST_SIZE, BreedingSettings

_SIZE_OF_THE_GUARD = 4  # a min and a max
_STEPS = 12  # of Levenberg-Marquardt, each of which is a whole run
_SETTLINGS_IN_A_RECORD = 20  # with fewer, the data have not shown where a linear model settles
_COST_OF_SIZE_FOR_ONE_SWING, _LARGEST_COST_OF_SIZE = 0.2, 0.03  # less lets formulas fit a slow process's drift
_RISK_OF_A_POLE = 1.2  # the factor on the error; one undefined output would end the run
_ROWS_OF_A_STRETCH, _LONGEST_STRETCH = 4_000, 100_000  # longer ones breed too few children
_LEAD = 200  # rows by which a stretch's run begins early, to forget its start
_ROWS_TO_POLISH_ON = 30_000
_SHARE_AT_A_LIMIT = 0.005  # of the rows; so many at the same extreme value show that the target saturates
_CELLS_OF_A_LINEAR_MODEL, _FEWEST_ROWS_OF_A_LINEAR_MODEL = 400_000, 20  # more cells would hold up a short run
_DOUBT_OF_A_LEAD = 0.5  # of that of one model's error, since both models meet the same disturbances
_RUNAWAY = 1e6  # times the target's largest value


class FreeRunTask(RegressionTask):
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        super().__init__(dataset, settings)
        target = self.known.target
        self.rounds = Rounds.LINEARISED
        self.is_small = False  # errors of neighbouring rows are far from independent
        self._dynamics = Dynamics(dataset.target, float(target.mean()), settings.horizon or 0)
        self._ends = low, high = float(target.min()), float(target.max())
        saturates = [np.count_nonzero(target == end) > max(_SHARE_AT_A_LIMIT * len(target), 3) for end in self._ends]
        self._limits: tuple[float, ...] = (
            max(low if saturates[0] else -np.inf, self.constraints.low),
            min(high if saturates[1] else np.inf, self.constraints.high),
        )
        # A slow process has as few independent errors as it has swings.
        swings = len(target) / _memory(self.known.whole_target[np.sort(self.known.rows)])
        self.cost_of_size = max(self.cost_of_size, min(_COST_OF_SIZE_FOR_ONE_SWING / swings, _LARGEST_COST_OF_SIZE))

    def breeding_settings(self) -> BreedingSettings:
        """A term's effect on a row depends on all rows before it, so children cannot race."""
        room = max(self.settings.max_size - _SIZE_OF_THE_GUARD, SMALLEST_SIZE)
        parsimony = max(self.settings.parsimony, self.cost_of_size)
        return self.settings.part(BreedingSettings, max_size=room, parsimony=parsimony, racing=False)

    def evolution_settings(self) -> EvolutionSettings:
        return self.settings.part(EvolutionSettings, sliding_window="off")

    def least_squares(self, inputs: Sequence[Variable], pilot: Tree | None, number: int) -> LeastSquares:
        """The first round fits one step ahead, and the second is near the measured values.

        The others are near the pilot's run. Each takes another stretch of a long record.
        """
        sample = _stretch(self.dataset.train, _ROWS_OF_A_STRETCH, number)
        problem = self._linearised(inputs, sample, pilot, on_measured=number == 1)
        if not np.abs(problem.targets).max() < _RUNAWAY * np.abs(self._ends).max():  # the pilot is unstable here
            problem = self._linearised(inputs, sample, None, on_measured=True)
        unit = float(spread(problem.targets[0], problem.weights) / spread(sample.target))
        return replace(problem, caution=unit)

    def finish(self, found: Iterable[Tree], problem: LeastSquares | None = None) -> Candidate | None:
        terms = distinct_terms(found)
        if not (terms and problem and problem.filter and problem.weights is not None):
            return super().finish([])
        roots = np.sqrt(problem.weights)
        values = evaluate([1.0, *(term.times(1.0) for term in terms)], problem.filter.columns, len(roots))
        with np.errstate(all="ignore"):
            design = problem.filter.passed(values) * roots
            scales = np.linalg.norm(design, axis=1) + 1e-300
        if not np.isfinite(scales).all():
            return None
        factors = np.linalg.lstsq((design / scales[:, None]).T, problem.targets[0] * roots)[0] / scales
        intercept, *slopes = factors.tolist()
        return self.finish_typed(freed(weighted_sum(intercept, slopes, terms)), _STEPS, problem)

    def finish_typed(self, tree: Tree, most_steps: int, problem: LeastSquares | None = None) -> Candidate | None:
        """Only the chosen model is fitted to the validation rows too."""
        sample = problem.sample if problem else _stretch(self.dataset.train, _ROWS_OF_A_STRETCH, 0)
        fitter = self._fitter(sample, sample.weights)
        estimate = fitter.fit(unclipped(tree), most_steps)
        if not estimate:
            return None
        tree = without_unused_branches(shortened(estimate, fitter).tree, fitter, self._fitter(self.known, None))
        return self._tried(tree)

    def linear(self, table: SearchTable) -> Candidate | None:
        """Regularised, and fitted for the free run. None if there are too many inputs, or too few rows."""
        inputs, dynamics = variables(*table.variables), replace(self._dynamics, lead=_LEAD)
        if len(inputs) > MOST_INPUTS:  # then the moving averages stand for the inputs' lags
            inputs = [each for each in inputs if each in self.dataset.feedback or not _is_a_single_lag(each)]
        if len(inputs) > MOST_INPUTS or len(self.dataset.train) < _FEWEST_ROWS_OF_A_LINEAR_MODEL:
            return None
        rows = _CELLS_OF_A_LINEAR_MODEL // len(inputs)
        run = LinearRun(dynamics, _stretch(self.dataset.train, rows, 0), inputs)
        recipe = choose_recipe(run)
        draft = self._tried(fit_by_recipe(run, recipe))
        if not (draft and len(self.dataset.judged)):
            return draft
        final = self._tried(fit_by_recipe(LinearRun(dynamics, _stretch(self.known, 4 * rows, 0), inputs), recipe))
        return replace(draft, trees=final.trees) if final and final.error < draft.error else draft

    def doubt_about(self, linear: Candidate) -> float | None:
        """An error that lasts for many rows counts once."""
        sample = self.known.at(np.sort(self.known.rows))
        residuals = self._outputs(linear.draft[0], sample) - sample.target
        facts = len(self.dataset.judged or sample) / max(_memory(residuals), 1) if np.ptp(residuals) else np.inf
        return _DOUBT_OF_A_LEAD * float(np.sqrt(0.5 / max(facts, 1)))

    def polished(self, candidate: Candidate) -> Candidate:
        polished = super().polished(replace(candidate, trees=[unclipped(candidate.trees[0])]))
        check = self._tried(polished.trees[0])
        if not (check and check.error < LOSS_BY_POLISHING * candidate.error):
            return candidate
        return replace(polished, trees=check.trees)

    def _linearised(
        self, inputs: Sequence[Variable], sample: Sample, pilot: Tree | None, on_measured: bool
    ) -> LeastSquares:
        run = replace(self._dynamics, lead=_LEAD).run_over(sample, inputs)
        measured, span = sample.whole_target, slice(run.span.start, run.span.stop)
        nodes = flatten(0.0 if pilot is None else pilot, run.names, np.float64)
        outputs = run.outputs(nodes)
        if on_measured or pilot is None or not np.isfinite(outputs[run.is_run]).all():
            known = np.sort(self.known.rows)
            filled = np.where(np.isnan(measured), np.interp(np.arange(len(measured)), known, measured[known]), measured)
            run.feed(np.append(filled, np.nan))
            run.columns = np.nan_to_num(run.columns, nan=self._dynamics.guess)
            outputs = filled[span]
        is_free = (outputs > self._limits[0]) & (outputs < self._limits[1])
        gains = gains_of(run, nodes) * [np.roll(is_free, lag) for lag in run.lags]
        roots = np.zeros(len(run.span))
        roots[sample.rows - span.start] = roots_of(sample.weights, len(sample))
        kept, matters = run.is_run, gains.any(axis=1)
        columns = dict(zip(run.names, run.columns[:, kept], strict=True))
        through = Filter(gains[matters].compress(kept, 1), run.lags[matters], columns)
        with np.errstate(all="ignore"):
            targets = through.passed(outputs[None, kept]) + np.nan_to_num(measured[span] - outputs)[kept]
        return LeastSquares(inputs, sample, targets, np.square(roots * is_free)[kept], through)

    @classmethod
    def _refit_on(cls, model: ModelRecord, train: Sample) -> tuple[Sample, Callable[[Tree, Sample], Response]]:
        dynamics = Dynamics(str(model.target), float(train.target.mean()), model.horizon or 0)
        return train.at(train.rows[-MOST_ROWS_TO_REFIT:]), dynamics.respond

    def _rows_to_polish_on(self) -> Sample:
        return _stretch(self.known, _ROWS_TO_POLISH_ON, 0)

    def _fitter(self, sample: Sample, weights: RowWeights) -> Fitter:
        """For formulas without their limits, which stay as they are."""
        respond = replace(self._dynamics, lead=_LEAD).respond
        return Fitter(sample, weights, lambda tree, rows: respond(within(tree, *self._limits), rows))

    def _outputs(self, tree: Tree, sample: Sample) -> Matrix:
        return self._dynamics.respond(within(tree, *self._limits), sample).outputs()

    def _tried(self, bare: Tree) -> Candidate | None:
        """Any formula but a stable linear one could run away on inputs that it has not met, so it gets limits."""
        (low, high), limits = self._ends, self._limits
        if not self._is_linear_and_settles(bare):
            far = (shorten(end, (high - low) / 4) for end in (low - (high - low) / 2, high + (high - low) / 2))
            limits = tuple(own if np.isfinite(own) else end for own, end in zip(limits, far, strict=True))
        trees = [within(bare, *limits)]
        candidate = self.judged(trees, trees, self._dynamics.respond(trees[0], self.known).outputs()[None])
        if candidate and self.constraints.poles(trees[0], may_cross_zero=True):
            return replace(candidate, error=candidate.error * _RISK_OF_A_POLE)
        return candidate

    def _is_linear_and_settles(self, tree: Tree) -> bool:
        """Within a small share of the record, so that the data have shown where."""
        if not is_a_weighted_sum(tree):
            return False
        names, depth = variables(tree), history_of(self.dataset.feedback)
        probes = {
            name: np.eye(depth + 1)[as_signal(name).steps] if name in self.dataset.feedback else np.zeros(depth + 1)
            for name in names
        }
        outputs = evaluate([tree], probes, depth + 1)[0]
        slowest = np.abs(np.roots([1, *(outputs[0] - outputs[1:])])).max(initial=0)
        return bool(slowest < 1 - _SETTLINGS_IN_A_RECORD / len(self.known))


def _is_a_single_lag(variable: Variable) -> bool:
    return as_signal(variable).steps > 0 and as_signal(variable).span == 1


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
