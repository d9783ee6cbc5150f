"""All that a run needs to go on from a barrier. A checkpoint is this, packed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rayident.evolution.archipelago import Voyage
from rayident.evolution.stopping import StopReason
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.models.finishing import Candidate
from rayident.problems.inputs.host import Scored
from rayident.problems.inputs.stepwise import Trail
from rayident.runs.history import History
from rayident.runs.result import Selection
from rayident.settings import Command, Settings


@dataclass
class Selecting:
    trail: Trail
    rivals: list[Scored] = field(default_factory=list)  # the best that the islands or the exhaustive search have found
    subsets_tried: int = 0
    stopped_by: StopReason | None = None  # set when they are done


class Selected(NamedTuple):
    stopped_by: StopReason
    selection: Selection
    useful: list[int]  # the candidates for formulas


class Kept(NamedTuple):
    """A finished candidate of an earlier search, with its formulas as text."""

    draft: str
    final: str
    residual: float
    miss: float

    @classmethod
    def of(cls, candidate: Candidate) -> "Kept":
        return cls(to_text(candidate.draft[0]), to_text(candidate.trees[0]), candidate.residual, candidate.miss)

    def candidate(self) -> Candidate:
        draft = [parse(self.draft)]
        return Candidate(draft, draft if self.final == self.draft else [parse(self.final)], self.residual, self.miss)


@dataclass
class Detour:
    parked: Voyage | None  # the main search, until it goes on
    surrogate: str  # its best formula then
    error: float
    share: float  # of the run's budget that was spent then
    seconds: float
    misses: list[float] = field(default_factory=list)  # of each view that has had its turn, with a cost for size


@dataclass
class RunState:
    command: Command
    settings: Settings
    sources: list[str]  # the data files; none for a table in memory
    checksums: dict[str, int]  # of the columns in use
    seconds: float = 0.0
    saving_seconds: float = 0.0
    counts: dict[str, float] = field(default_factory=dict)  # of the voyages before this one
    history: History = field(default_factory=History)
    selecting: Selecting | None = None
    selected: Selected | None = None  # once a fit has gone on to its formulas
    round: int = 0
    pilot: str | None = None  # the best formula of the rounds before
    kept: list[Kept] = field(default_factory=list)
    detour: Detour | None = None
    voyage: Voyage | None = None
