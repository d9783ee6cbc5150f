"""A finished formula that competes in the choice."""

from dataclasses import dataclass
from typing import NamedTuple

from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.expression.tree import Tree
from rayident.model.record import Constant


@dataclass(frozen=True, eq=False)
class Candidate:
    draft: list[Tree]  # one for each equation, fitted to the training rows alone
    trees: list[Tree]  # fitted to the validation rows too
    training_error: float  # of the draft
    error: float  # that it is expected to have on new rows
    constants: tuple[Constant, ...] = ()


class StoredCandidate(NamedTuple):
    """One with a single equation, as a checkpoint holds it."""

    draft: str
    final: str
    training_error: float
    error: float

    @classmethod
    def of(cls, candidate: Candidate) -> "StoredCandidate":
        (draft,), (final,) = candidate.draft, candidate.trees
        return cls(to_text(draft), to_text(final), candidate.training_error, candidate.error)

    def restored(self) -> Candidate:
        draft = [parse(self.draft)]
        final = draft if self.final == self.draft else [parse(self.final)]
        return Candidate(draft, final, self.training_error, self.error)
