"""What a run has spent so far."""

import statistics
from dataclasses import dataclass, field

from rayident.evolution.archipelago import ArchipelagoState
from rayident.search.history import History

Counts = dict[str, float]


@dataclass
class Account:
    seconds: float = 0.0  # that count towards the time limit
    saving_seconds: float = 0.0  # of those, for checkpoints
    counts: Counts = field(default_factory=dict)  # of all its searches together
    history: History = field(default_factory=History)

    @property
    def evaluations(self) -> int:
        return int(self.counts.get("evaluations", 0))

    def charge(self, before: Counts, after: Counts) -> None:
        """With what one search has counted in between."""
        for name, count in after.items():
            self.counts[name] = self.counts.get(name, 0) + count - before[name]


def counts_of(islands: ArchipelagoState) -> Counts:
    tallies = islands.tallies
    return {
        "evaluations": sum(tally.children for tally in tallies),
        "duplicates": sum(tally.duplicates for tally in tallies),
        "rows_evaluated": sum(tally.rows for tally in tallies),
        "generations": round(statistics.mean([tally.generations for tally in tallies] or [0])),
        "migrations": islands.migrations,
        "shifts": islands.shifts,
        "barrier_seconds": islands.barrier_seconds,
    }
