"""Look for the law behind a close fit.

Sums of many terms soon come very close to any smooth function, and then crowd out the short formula that is exact. So
the main search pauses, and small searches try other views of the problem.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from rayident.data.table.statistics import spread
from rayident.evolution.archipelago import ArchipelagoState
from rayident.expression.evaluation import evaluate
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.expression.simplifying import summands
from rayident.expression.tree import Call, Tree, Variable, call, depth, is_indicator, size, variables, walk
from rayident.fitting.candidates import Candidate, StoredCandidate
from rayident.fitting.linear import Basis
from rayident.fitting.log_linear import log_linear_formulas
from rayident.fitting.regression import fit_least_squares
from rayident.fitting.tasks.regression import CLOSE_FIT, LARGEST_LAW
from rayident.fitting.tasks.task import Task, terms_on
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.problems.formulas.problem import FormulaProblem
from rayident.problems.formulas.symmetries import product_of_powers, reduce_inputs
from rayident.problems.formulas.views import View, angles_to_try, powers_to_try
from rayident.search import shares
from rayident.search.formula_islands import FormulaIslands
from rayident.search.islands import IslandSearch, Stage
from rayident.search.scheduler import Scheduler
from rayident.search.shares import Mark
from rayident.search.strategy import Barriers
from rayident.settings.evolution import EvolutionSettings
from rayident.settings.formulas import DEFAULT_OPERATORS, RISKY_COSTS, BreedingSettings

# Shares of the target's variance that a formula leaves.
_HOPELESS = 0.004  # if the views' first turns leave more, it is noise or no short law, and the main search goes on
_FAR_BEHIND = 5  # times the best error; such a formula is not worth finishing
_FEW_ROWS = 200  # on fewer, the main search may be far ahead only by fitting noise
_MOST_INPUTS_OF_A_PRODUCT = 20  # fitting its exponents costs their cube
_ROWS = 2_000  # enough to tell a law, and few enough for many short searches
_MODELS_OF_A_VIEW = 3  # the largest of its front, since parsimony keeps them all short
_STEPS = 20  # of Levenberg-Marquardt; a law's constants are close already
_KINKED = ("min", "max", "where", "abs")
_FUNCTIONS = ("exp", "log", "sin", "cos", "tanh")  # laws seldom nest them, and disguises of laws often do
# A law is short in the right view, so many small, separate and thrifty populations beat one deep search.
_SMALL_SEARCH = {"population": 60, "stop_pressure": 40.0, "sliding_window": "off", "migrants": 0, "elites": 1}
_MOST_TERMS, _LARGEST_SIZE, _PARSIMONY = 4, 50, 0.02
_FEW_GENERATIONS = 15


class _Turn(NamedTuple):
    inputs: Literal["reduced", "whole", "flattened"]  # by the surrogate's symmetries, or not at all
    power: int = 1
    angle: str | None = None


@dataclass
class LawState:
    surrogate: str  # the closest formula so far, in which symmetries are looked for
    error: float  # its share of the variance
    share: float  # of the run's budget that was spent at the beginning
    is_exact: bool
    reserved_share: float = 0.0  # of the time, for finishing the main search
    scores: list[float] = field(default_factory=list)  # of each turn so far: its least error, with a cost for size
    kept: list[StoredCandidate] = field(default_factory=list)
    islands: ArchipelagoState | None = None  # of this turn
    has_ended: bool = False


class LawSearch:
    def __init__(self, task: Task, inputs: Sequence[Variable], state: LawState | None, scheduler: Scheduler) -> None:
        """Without a `state`, it has not begun."""
        self.task, self.inputs, self._state, self.scheduler = task, inputs, state, scheduler
        self.sample, settings = task.dataset.searched.thinned(_ROWS), task.settings
        self._spread = spread(self.sample.target, self.sample.weights)
        self._operators = tuple(name for name in settings.operators if name not in _KINKED)
        is_possible = (
            task.may_have_a_law and {"mul", "div"} <= {*self._operators} and not any(map(is_indicator, inputs))
        )
        self._is_wanted = is_possible and settings.laws and not settings.nesting

    def products(self) -> list[Tree]:
        """Products of powers that fit closely, for the main search to start from."""
        if not self._is_wanted or len(self.inputs) > _MOST_INPUTS_OF_A_PRODUCT:
            return []
        waves = tuple(call(name, each) for name in ("sin", "cos") if name in self._operators for each in self.inputs)
        with np.errstate(all="ignore"):
            found = [product_of_powers([*self.inputs, *more], self.sample) for more in dict.fromkeys([(), waves])]
            close = [product for product in dict.fromkeys(found) if product and self._unexplained(product) < CLOSE_FIT]
        return [product for product in close if _operators_of(product) <= {*self._operators}]

    @functools.cached_property
    def log_linear(self) -> list[Candidate]:
        """Where errors are relative, these need no search."""
        if not self._is_wanted or self.task.settings.loss != "relative" or len(self.inputs) > _MOST_INPUTS_OF_A_PRODUCT:
            return []
        if np.ptp(np.sign(self.sample.target)):
            return []
        formulas = filter(self._is_allowed, log_linear_formulas(self.inputs, self.sample))
        usable = (each for each in formulas if _operators_of(each) <= {*self._operators})
        return [found for each in usable if (found := self.task.finish_typed(each, _STEPS))]

    def is_due(self, main: IslandSearch) -> bool:
        """Whether the main search should pause for it now."""
        if self._state:
            return not self._state.has_ended
        if not (self._is_wanted and main.state.reports) or _has_a_law(main.state):
            return False
        may_begin = main.share_spent >= shares.EARLIEST_FOR_LAWS or main.state.stopped_by is not None
        return may_begin and main.share_spent < shares.LATEST_FOR_LAWS and main.state.leader.best_error < CLOSE_FIT

    def begin(self, main: IslandSearch, leader: Candidate | None) -> LawState:
        self._state = LawState(
            surrogate=to_text(leader.draft[0]) if leader else "0",
            error=main.state.leader.best_error,
            share=self.scheduler.share_spent,
            is_exact=main.state.stopped_by == "exact",
            reserved_share=main.budget.reserved_seconds / (self.scheduler.limits.time_limit or math.inf),
        )
        return self._state

    def advance(self) -> Barriers:
        if not (state := self._state):
            return
        turns = self._first_turns()
        ends = shares.ends_of_views(len(turns), state.share, state.reserved_share, self.scheduler.limits.time_limit)
        for number in range(len(state.scores), len(ends)):
            if number == len(turns) and state.error > _HOPELESS and len(self.sample) >= _FEW_ROWS:
                break
            ranking = np.argsort(state.scores[: len(turns)], kind="stable")
            turn = turns[number if number < len(turns) else ranking[(number - len(turns)) % len(turns)]]
            if state.islands or self.scheduler.share_spent < ends[number]:
                yield from self._try(state, self._view(state, turn), Mark.at(ends[number]))
            else:  # the earlier turns have used its time
                state.scores.append(math.inf)
        state.has_ended = True

    def findings(self, is_last: bool) -> list[Candidate]:
        return self.log_linear + ([each.restored() for each in self._state.kept] if self._state else [])

    def _first_turns(self) -> list[_Turn]:
        powers = powers_to_try(self.sample, self._operators)
        may_invert = self.task.settings.operators == DEFAULT_OPERATORS or {"asin", "acos"} <= {*self._operators}
        return [
            *(_Turn("reduced", power) for power in powers),
            _Turn("whole"),
            *(_Turn("flattened", power) for power in powers),
            *(_Turn("whole", angle=name) for name in angles_to_try(self.sample, may_invert)),
        ]

    def _view(self, state: LawState, turn: _Turn) -> View:
        surrogate = parse(state.surrogate)
        if turn.inputs == "whole" or not variables(surrogate):
            return View([*self.inputs], 1.0, 0.0, turn.power, turn.angle)
        with np.errstate(all="ignore"):
            factor, inputs, offset = reduce_inputs(surrogate, self.sample, state.error, turn.inputs == "flattened")
        return View(inputs, factor, offset, turn.power, turn.angle)

    def _try(self, state: LawState, view: View, until: Mark) -> Barriers:
        with np.errstate(all="ignore"):
            target, weights = view.target(self.sample)
        if not (np.isfinite([target, weights]).all() and spread(target, weights) > 0):
            state.scores.append(math.inf)
            return
        islands = FormulaIslands(LeastSquares(view.inputs, self.sample, target[None], weights), self._breeding())
        settings, stage = self._evolution(state), Stage("laws", lambda *_: _describe(view))
        state.islands = state.islands or ArchipelagoState.seeded(settings.seed)
        with islands.open(self.scheduler, settings, state.islands, stage) as search:
            yield from self.scheduler.run([search], until)
            front = search.archipelago.harvest(search.archipelago.all_rows)
        known, scores = len(state.kept), [math.inf]
        for genome in front.genomes[-_MODELS_OF_A_VIEW:]:
            terms, values = terms_on(islands.terms(genome), self.sample)
            if np.isfinite(values).all():
                (intercept,), (slopes,) = fit_least_squares(Basis(values, weights), target)
                with np.errstate(all="ignore"):
                    formula = view.formula(float(intercept), slopes.tolist(), terms, self.sample)
                    scores.append(self._offer(state, formula) * math.exp(_PARSIMONY * size(formula)))
        state.is_exact |= _has_a_law(state.islands) and len(state.kept) > known
        state.scores.append(float(np.nanmin(scores)))
        state.islands = None

    def _breeding(self) -> BreedingSettings:
        settings = self.task.settings
        return settings.part(
            BreedingSettings,
            operators=self._operators,
            costs={} if settings.costs == RISKY_COSTS else settings.costs,  # in a law they are no risk
            nesting={f"{outer}:{inner}": 0 for outer in _FUNCTIONS for inner in _FUNCTIONS},
            max_terms=min(settings.max_terms, _MOST_TERMS),
            max_size=min(settings.max_size, _LARGEST_SIZE),
            parsimony=max(settings.parsimony, _PARSIMONY),
        )

    def _evolution(self, state: LawState) -> EvolutionSettings:
        """Once a law is known, the other views only get a short try at a shorter one."""
        is_brief = state.is_exact or not self.scheduler.limits.has_budget
        generations = _FEW_GENERATIONS if is_brief else None
        settings = self.task.settings.part(EvolutionSettings, generations=generations, **_SMALL_SEARCH)
        return settings.reseeded(len(state.scores))

    def _offer(self, state: LawState, formula: Tree) -> float:
        """Keep it if it comes close, and return its error. The closest fit also shows the symmetries best."""
        unexplained = self._unexplained(formula)
        is_close = unexplained < max(_FAR_BEHIND * state.error, CLOSE_FIT if len(self.sample) < _FEW_ROWS else 0)
        if is_close and self._is_allowed(formula) and (found := self.task.finish_typed(formula, _STEPS)):
            state.kept.append(StoredCandidate.of(found))
            error = float(found.training_error / self._spread) ** 2
            if error < state.error:
                state.surrogate, state.error = state.kept[-1].draft, max(error, FormulaProblem.exact_error)
        return math.sqrt(unexplained)

    def _is_allowed(self, formula: Tree) -> bool:
        limits, levels = self.task.settings, max(map(depth, summands(formula)), default=0)
        return self.task.cost([formula]) <= limits.max_size and levels <= limits.max_depth

    def _unexplained(self, formula: Tree) -> float:
        sample = self.sample
        error = self.task.error(evaluate([formula], sample, len(sample)), sample.target, sample.weights)
        return float(np.square(error / self._spread))


def _has_a_law(islands: ArchipelagoState) -> bool:
    return islands.exact_epochs > 0 and bool(islands.leader.best.sizes[0] <= LARGEST_LAW)


def _operators_of(tree: Tree) -> set[str]:
    return {node.operator.name for node in walk(tree) if isinstance(node, Call)}


def _describe(view: View) -> str:
    form = "target" if view.factor == 1.0 else f"target/({to_text(view.factor)})"
    if view.angle:
        form = f"{view.angle}(target)"
    elif view.power != 1:
        form = f"({form})**{view.power}" if view.power else f"log({form})"
    return f"{form} from {', '.join(map(to_text, view.inputs))}"
