"""The criterion `paper`: the R of Papadakis and colleagues, from a surface that is built on half of the rows."""

from typing import NamedTuple

import numpy as np

from rayident.problems.inputs.columns import CandidateColumns, Subset
from rayident.problems.inputs.surface import PER_BANDWIDTH, FuzzyRules, surface


class PaperSettings(NamedTuple):
    w: float
    delta: float
    builds_on_first_half: bool  # or else on every second row, which also suits a sorted file
    worst_single_error: float = 1.0


class PaperCriterion:
    def __init__(self, columns: CandidateColumns, settings: PaperSettings) -> None:
        self.columns, self.settings = columns, settings
        self._step = 1 if settings.builds_on_first_half else 2
        self._building = slice(0, -(-columns.rows // 2) * self._step - self._step + 1, self._step)
        self._outputs = np.ascontiguousarray(columns.targets[:, self._building])

    def percentage_error(self, subset: Subset) -> float:
        rows, points = self.columns.rows, self.columns.values(subset)
        ranges = np.ptp(points[:, :rows], axis=1, keepdims=True)
        points *= PER_BANDWIDTH / self.settings.delta / np.where(ranges > 0, ranges, 1)
        rules = FuzzyRules(np.ascontiguousarray(points[:, self._building]), self._outputs, self._step, -1)
        return 100 * float(np.abs(surface(points, rows, rules, 1)[0, 0] / self.columns.targets[0, :rows] - 1).mean())

    def score(self, subset: Subset) -> float:
        w, _, _, worst = self.settings
        return w * 100 * self.percentage_error(subset) / worst + (1 - w) * len(subset) / self.columns.candidates

    error = score
