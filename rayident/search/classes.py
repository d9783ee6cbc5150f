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

_SIZES_OF_A_GROUP = 12  # in the last search
_FINISH_OVER_THE_PILOT = 1.3  # in time: it has more terms to choose from
_LATEST_TO_BEGIN = 0.9  # of a time limit, with the finish; less time would not be worth a last search
_MODELS_TO_SCORE = 18

Found = dict[int, list[Parts]]  # of each group of islands, the largest first


@dataclass
class ClassState:
    share: float  # of the run's budget that was spent at the beginning
    voters: dict[int, list[str]] = field(default_factory=dict)  # of each fold, once the folds have ended
    pilot: list[str] = field(default_factory=list)  # that the last search is near; with less time it would grow less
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
        self._seconds_to_score = 0.0

    def advance(self) -> Barriers:
        if self.inputs and not self.state.voters:
            yield from self._search_the_folds()
        voters, scheduler = self._voters(), self.scheduler
        guard = self._guard(voters)
        self.task = self.task.guarded_by(guard)
        self._time_the_scoring()
        started = scheduler.seconds
        self._pooled = self._candidates(self.task, guard, voters)
        to_finish = _FINISH_OVER_THE_PILOT * (scheduler.seconds - started) + self._seconds_to_score
        if self.inputs and (self.state.islands or scheduler.has_time(_LATEST_TO_BEGIN, beyond=to_finish)):
            yield from self._search_all_rows(guard, to_finish)

    def findings(self, is_last: bool) -> Findings:
        task, voters, candidates = self.task, self._voters(), self._pooled
        if not (guard := task.guard):  # the folds are still at work
            guard = self._guard(voters)
            task = task.guarded_by(guard)
            candidates = self._candidates(task, guard, voters)
        elif found := self._harvest(_SIZES_OF_A_GROUP) or self._found:
            candidates = [*candidates, *self._candidates(task, guard, found, {} if self._has_rules else voters)]
        linear, doubt = task.contender(self.linear), self.linear.against(guard.vote.unseen).doubt
        contender = Contender(linear, doubt) if linear and self.linear.inputs and not self._has_rules else None
        return Findings(
            stopped_by=self.state.islands.stopped_by if self.state.islands else "time" if self.inputs else None,
            linear=task.model(linear) if linear else None,
            folds=guard.vote.folds,
            **choose(task, candidates, is_last, contender)._asdict(),
        )

    def _search_the_folds(self) -> Barriers:
        state, task = self.state, self.task
        problem = written_twice(task.problem_of_the_folds(self.inputs), self.folds)
        settings = for_folds(task.evolution_settings(), len(self.folds))
        end = state.share + shares.FOLDS_OF_A_CLASSIFIER * max(1 - state.share, 0)
        with self._islands("folds", problem, self.folds.stretches, settings, self._typed) as search:
            yield from self.scheduler.run([search], Mark.at(end))
            state.voters = {fold: [*map(to_text, own[0])] for fold, own in self._harvest(1).items()}
        state.islands = self._open = None
        yield Barrier(ends_a_part=True)

    def _search_all_rows(self, guard: Guard, seconds_to_finish: float) -> Barriers:
        task, state = self.task, self.state
        state.pilot = state.pilot or [*map(to_text, best_of(task, front_of(task, self._pooled)).trees)]
        pilot = [*map(parse, state.pilot)]
        self._pooled.append(task.candidate(pilot))
        problem, stretches = task.last_problem(guard, self.inputs, pilot)
        settings = for_groups(task.evolution_settings(), len(stretches))
        name = "rules" if self._has_rules else "formulas"
        with self._islands(name, problem, stretches, settings, [*self._typed, *pilot]) as search:
            barriers = self.scheduler.run([search], Mark.at(1.0))
            self.scheduler.reserve(search, seconds_to_finish)
            yield from barriers
            self._found, self._open = self._harvest(_SIZES_OF_A_GROUP), None

    def _time_the_scoring(self) -> None:
        constant, started = self.task.constant, self.scheduler.seconds
        if constant and self.scheduler.limits.time_limit:
            self.task.model(constant)
            self._seconds_to_score = _MODELS_TO_SCORE * (self.scheduler.seconds - started)

    def _voters(self) -> Found:
        """Each fold's largest."""
        return {fold: [[*map(parse, parts)]] for fold, parts in self.state.voters.items()} or self._harvest(1)

    def _guard(self, found: Found) -> Guard:
        task = self.task
        voters = {fold: task.voter(own[0], self.folds.own(fold)) for fold, own in found.items()}
        return Guard(task.known, ClassVote(self.folds, voters, self.linear), self.inputs, task.settings.seed)

    def _candidates(self, task: VotedTask, guard: Guard, *kinds: Found) -> list[Candidate | None]:
        """The parts that are most promising come first."""
        ranks = range(_SIZES_OF_A_GROUP)
        pool = [own[rank] for found in kinds for rank in ranks for own in found.values() if rank < len(own)]
        return task.candidates(guard, pool, lambda: self.scheduler.has_time(1.0, beyond=self._seconds_to_score))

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
        if not self._open:
            return {}
        islands, search = self._open
        fronts = search.archipelago.harvest_groups()
        return {group: [*map(islands.terms, _some_of(front, most).genomes[::-1])] for group, front in fronts.items()}


def _some_of(front: Population, most: int) -> Population:
    """The largest, and others that are spread over the sizes."""
    return front if len(front) <= most else thinned(front, most + 1)[-most:]
