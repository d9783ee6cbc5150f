"""Search for a classifier: first on the folds, and then on all rows beside their vote."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from rayident.data.preparation.folds import Folds
from rayident.evolution.archipelago import ArchipelagoState
from rayident.evolution.population import Population
from rayident.evolution.windows import Window
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.expression.tree import Tree, Variable, variables
from rayident.fitting.candidates import Candidate
from rayident.fitting.choice import Contender, best_of, choose, front_of
from rayident.fitting.classes.guard import Guard
from rayident.fitting.classes.linear import LogisticModel
from rayident.fitting.classes.vote import ClassVote
from rayident.fitting.tasks.voted import Parts, Stretches, VotedTask
from rayident.problems.formulas.least_squares import LeastSquares
from rayident.search import shares
from rayident.search.findings import Findings
from rayident.search.folds import for_folds, for_groups, written_twice
from rayident.search.formula_islands import FormulaIslands, thinned
from rayident.search.islands import IslandSearch, Stage
from rayident.search.rule_islands import RuleIslands
from rayident.search.scheduler import Scheduler
from rayident.search.shares import Mark
from rayident.search.strategy import Barrier, Barriers
from rayident.settings.evolution import EvolutionSettings
from rayident.settings.formulas import BreedingSettings

_VOTERS_OF_A_FOLD = 2
_SIZES_OF_A_GROUP = 12  # in the last search
_FINISH_OVER_THE_PILOT = 1.3  # in time: it has more terms to choose from, and scores its models

Found = dict[int, list[Parts]]  # of each group of islands, the largest first


@dataclass
class ClassState:
    share: float  # of the run's budget that was spent at the beginning
    voters: dict[int, list[list[str]]] = field(default_factory=dict)  # of each fold, once the folds have ended
    islands: ArchipelagoState | None = None  # of the folds, and then of the last search


class ClassSearch:
    def __init__(
        self,
        task: VotedTask,
        inputs: Sequence[Variable],
        folds: Folds,
        linear: LogisticModel,
        state: ClassState,
        scheduler: Scheduler,
    ) -> None:
        self.task, self.inputs, self.folds, self.linear = task, inputs, folds, linear
        self.state, self.scheduler = state, scheduler
        self._has_rules, self._typed = task.settings.form == "rules", [*map(parse, task.settings.start)]
        self._open: tuple[FormulaIslands | RuleIslands, IslandSearch] | None = None
        self._pooled: list[Candidate | None] = []  # from the voters alone
        self._found: Found = {}  # by the last search

    def advance(self) -> Barriers:
        state, task, scheduler = self.state, self.task, self.scheduler
        if self.inputs and not state.voters:
            problem = written_twice(task.problem_of_the_folds(self.inputs), self.folds)
            settings = for_folds(task.evolution_settings(), len(self.folds))
            end = state.share + shares.FOLDS_OF_A_CLASSIFIER * max(1 - state.share, 0)
            with self._islands("folds", problem, self.folds.stretches, settings, self._typed) as search:
                yield from scheduler.run([search], Mark.at(end))
                state.voters = _as_text(self._harvest(_VOTERS_OF_A_FOLD))
            state.islands = self._open = None
            yield Barrier(ends_a_part=True)
        self.task = task = self._guarded(_as_trees(state.voters))
        if not (self.inputs and task.guard):
            return
        started = scheduler.seconds
        self._pooled = task.candidates(task.guard, self._pool({}, _as_trees(state.voters)))
        pilot, seconds = best_of(task, front_of(task, self._pooled)), scheduler.seconds - started
        problem, stretches = task.last_problem(task.guard, self.inputs, pilot)
        settings = for_groups(task.evolution_settings(), len(stretches))
        with self._islands("formulas", problem, stretches, settings, [*self._typed, *pilot.trees]) as search:
            barriers = scheduler.run([search], Mark.at(1.0))
            scheduler.reserve(search, _FINISH_OVER_THE_PILOT * seconds)
            yield from barriers
            self._found, self._open = self._harvest(_SIZES_OF_A_GROUP), None

    def findings(self, is_last: bool) -> Findings:
        task, found, voters = self.task, self._found, _as_trees(self.state.voters)
        if not task.guard:
            voters = voters or (self._harvest(_VOTERS_OF_A_FOLD) if self._open else {})
            task = self._guarded(voters)
        elif self._open:
            found = self._harvest(_SIZES_OF_A_GROUP)
        assert task.guard
        vote, linear = task.guard.vote, task.contender(self.linear)
        candidates = [*self._pooled, *task.candidates(task.guard, self._pool(found, voters))]
        competes = linear and not self._has_rules and self.linear.inputs
        contender = Contender(linear, self.linear.against(vote.unseen).doubt) if linear and competes else None
        return Findings(
            stopped_by=self.state.islands.stopped_by if self.state.islands else None,
            linear=task.model(linear) if linear else None,
            folds=vote.folds,
            **choose(task, candidates, is_last, contender)._asdict(),
        )

    def _guarded(self, found: Found) -> VotedTask:
        task = self.task
        voters = {fold: [task.voter(parts, self.folds.own(fold)) for parts in own] for fold, own in found.items()}
        vote = ClassVote(self.folds, voters, self.linear)
        guard = Guard(task.known, vote, self.inputs, task.settings.seed)
        return type(task)(task.dataset, task.settings, guard)

    def _pool(self, found: Found, voters: Found) -> list[Parts]:
        """What models are made of, the most promising first."""
        if self._has_rules and found:
            voters = {}
        ranks = range(_SIZES_OF_A_GROUP)
        return [own[rank] for kind in (found, voters) for rank in ranks for own in kind.values() if rank < len(own)]

    @contextmanager
    def _islands(
        self, name: str, problem: LeastSquares, stretches: Stretches, settings: EvolutionSettings, starts: list[Tree]
    ) -> Iterator[IslandSearch]:
        groups, scheduler = [Window(*stretch) for stretch in stretches], self.scheduler
        state = self.state.islands = self.state.islands or ArchipelagoState.seeded(settings.seed)
        islands: FormulaIslands | RuleIslands
        stage = Stage(name, lambda best, _: islands.describe(best.genomes[0]))
        if self._has_rules:
            islands = RuleIslands(problem, self.task.settings.part(BreedingSettings), groups)
            opened = islands.open(scheduler, settings, state, stage, groups)
        else:
            islands = FormulaIslands(problem, self.task.breeding_settings())
            starts = [start for start in starts if variables(start)]
            opened = islands.open(scheduler, settings, state, stage, starts, groups, may_be_exact=False)
        with opened as search:
            self._open = islands, search
            yield search

    def _harvest(self, most: int) -> Found:
        assert self._open
        islands, search = self._open
        fronts = search.archipelago.harvest_groups()
        return {group: [*map(islands.terms, _some_of(front, most).genomes[::-1])] for group, front in fronts.items()}


def _some_of(front: Population, most: int) -> Population:
    """The largest, and others that are spread over the sizes."""
    return front if len(front) <= most else thinned(front, most + 1)[-most:]


def _as_text(found: Found) -> dict[int, list[list[str]]]:
    return {group: [[*map(to_text, parts)] for parts in own] for group, own in found.items()}


def _as_trees(stored: dict[int, list[list[str]]]) -> Found:
    return {group: [[*map(parse, parts)] for parts in own] for group, own in stored.items()}
