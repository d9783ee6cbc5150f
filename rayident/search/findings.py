"""What a search hands over. It stands alone so that reading a result does not load the kernels."""

from collections.abc import Sequence
from typing import NamedTuple

from rayident.evolution.stopping import StopReason
from rayident.model.record import ModelRecord
from rayident.model.scores import Record


class Inputs(Record):
    inputs: list[str]
    error: float  # under cv, the share of the target's variance that is left; otherwise the paper's R


class Selection(Inputs):
    columns: list[str]  # of the inputs
    criterion: str
    candidates: int
    error_without: dict[str, float]  # each of the inputs
    stand_ins: dict[str, list[str]]  # candidates that can take an input's place
    by_size: list[Inputs]
    alternatives: list[Inputs]
    pair_coverage: float | None  # the share of all pairs that was screened; None if no pairs were to be
    test_error: float | None  # the same measure within the test rows
    chosen_in_folds: dict[str, float] = {}  # the share of them in which an input, or a stand-in, was chosen again
    smallest: list[str] | None = None  # with all_relevant, the subset that the errors are of


class Findings(NamedTuple):
    """The parts of a `Result` that the search gives, by the same names."""

    stopped_by: StopReason | None = None
    selection: Selection | None = None
    model: ModelRecord | None = None
    front: Sequence[ModelRecord] = ()
    rivals: Sequence[ModelRecord] = ()
    linear: ModelRecord | None = None
    last_value: ModelRecord | None = None
    folds: int = 0  # that have voted
