"""A table that is ready for a search: its target, its candidates and its splits."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rayident.data.preparation.candidates import Candidates
from rayident.data.table.labels import Label
from rayident.data.table.sample import Rows, Sample
from rayident.data.table.statistics import roots_of, standardised
from rayident.data.table.table import Table
from rayident.errors import InputError
from rayident.expression.tree import Variable, column_of

FEWEST_ROWS = 10
_ROWS_OF_A_RARE_KIND = 200  # fewer would let a formula ignore a rare class or peak
_JUDGED_FOR_EACH_ROW = 3  # judging is cheap, and should meet the rare inputs that the search has missed


@dataclass(frozen=True)
class Dataset:
    targets: tuple[str, ...]  # a name for each output
    labels: list[Label] | None  # of a classification
    candidates: Candidates
    train: Sample
    validation: Sample
    test: Sample
    searched: Sample  # the training rows, or a sample of them, in the order in which windows meet them
    judged: Sample  # the validation rows, or a sample of them
    originals: Rows | None  # for each row of the table, the first that it is a copy of
    has_folds: bool  # in the place of validation rows

    @property
    def target(self) -> str:
        """Of a dataset with one output."""
        (name,) = self.targets
        return name

    @property
    def task(self) -> Literal["regression", "classification"]:
        return "regression" if self.labels is None else "classification"

    @property
    def table(self) -> Table:
        return self.train.table

    @cached_property
    def seen(self) -> Sample:
        """The training and validation rows."""
        return self.train.at(np.sort(np.append(self.train.rows, self.validation.rows), kind="stable"))

    @cached_property
    def feedback(self) -> list[Variable]:
        """The lags of the target."""
        return [variable for variable in self.candidates.variables if column_of(variable) == self.target]

    def checksums(self) -> dict[str, int]:
        """Of the values in use, so that the same table is known under any name and in any format."""
        table = self.table
        layout = zlib.crc32(repr((self.labels, table.timeline.starts.tolist())).encode())
        values: dict[str, Any] = {
            name: table.levels(name).codes if table.column(name).kind == "text" else table.numbers(name)
            for name in self.candidates.columns
        }
        values |= {self.target: self.train.whole_target, "the rows in use": self.train.rows}
        if self.train.all_weights is not None:
            values["the weights"] = self.train.all_weights
        return {name: zlib.crc32(np.ascontiguousarray(column).data, layout) for name, column in values.items()}

    def without_feedback(self) -> "Dataset":
        """For a selection, in which the target's own past would leave little to the inputs that drive it."""
        kept = self.candidates.variables[: len(self.candidates.variables) - len(self.feedback)]
        required = {name: own for name, own in self.candidates.required.items() if max(own) < len(kept)}
        return replace(self, candidates=self.candidates._replace(variables=kept, required=required))

    def thinned(self, most: int) -> "Dataset":
        """With fewer rows to search and to judge on, but with enough of a rare class or of a target's rare peaks."""
        target, weights = self.searched.target, self.searched.weights
        if self.labels:
            rarity = len(target) / max(np.bincount(target).min(), 1)
        else:
            scores = standardised(target[None], weights) * roots_of(weights, len(target))
            rarity = float(np.mean(scores**4))  # the kurtosis
        most = max(most, int(_ROWS_OF_A_RARE_KIND * rarity))
        return replace(
            self, searched=self.searched.thinned(most), judged=self.judged.thinned(_JUDGED_FOR_EACH_ROW * most)
        )

    def complete_for(self, variables: Sequence[Variable]) -> "Dataset":
        """Without the rows on which one of them is missing."""
        parts: dict[str, Any] = {
            name: getattr(self, name) for name in ("train", "validation", "test", "searched", "judged")
        }
        return replace(
            self, **{name: part.at(self.table.complete(variables, part.rows)) for name, part in parts.items()}
        )


def costs_most_rows(gaps: Mapping[str, NDArray[np.bool_]], rows: int) -> bool:
    return bool(gaps) and 2 * int(np.count_nonzero(np.any([*gaps.values()], axis=0))) > rows


def check_loss(gaps: Mapping[str, NDArray[np.bool_]], rows: int) -> None:
    if costs_most_rows(gaps, rows):
        lost = np.count_nonzero(np.any([*gaps.values()], axis=0))
        worst = sorted(gaps, key=lambda name: -gaps[name].mean())[:5]
        shares = ", ".join(f"{name!r} ({gaps[name].mean():.0%})" for name in worst)
        raise InputError(
            f"Missing inputs would take {lost:,} of {rows:,} rows with them. The worst columns are {shares}. "
            "Leave them out with --exclude, or give --select on."
        )
