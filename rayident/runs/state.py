"""All that a run needs to go on from a barrier. A checkpoint is this, packed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rayident.errors import InputError
from rayident.evolution.packing import pack, unpack_plain, validated
from rayident.expression.operators import OPERATORS
from rayident.migrations import migrate_checkpoint
from rayident.problems.formulas.genome import NODE
from rayident.problems.formulas.stored import with_todays_codes
from rayident.runs.checkpoints import read_checkpoint
from rayident.search.account import Account
from rayident.search.stages import SearchState
from rayident.settings import Command, Settings


def _operator_names() -> list[str]:
    return [operator.name for operator in OPERATORS]


@dataclass
class RunState:
    command: Command
    settings: Settings
    sources: list[str]  # the data files; none for a table in memory
    checksums: dict[str, int]  # of the columns in use
    operators: list[str] = field(default_factory=_operator_names)  # what the codes in its genomes stand for
    account: Account = field(default_factory=Account)
    search: SearchState = field(default_factory=SearchState)


def load_state(folder: Path) -> RunState:
    """From the newest whole checkpoint, in any released format. Raises InputError if it is not a run's state."""
    version, packed = read_checkpoint(folder)
    try:
        plain = unpack_plain(packed)
        if version == 1:
            plain = migrate_checkpoint(plain)
        if plain["operators"] != _operator_names():
            plain = _recoded(plain, plain["operators"]) | {"operators": _operator_names()}
        return validated(plain, RunState)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError):
        raise InputError(f"The run {folder} cannot be resumed: its checkpoint does not hold a run's state.") from None


def _recoded(value: Any, operators: Sequence[str]) -> Any:
    """With today's codes in all genomes of formulas, wherever they stand."""
    if isinstance(value, np.ndarray) and value.dtype == NODE:
        return with_todays_codes(value, operators)
    if isinstance(value, bytes):  # an island, as its worker packed it
        return pack(_recoded(unpack_plain(value), operators))
    if isinstance(value, dict):
        return {key: _recoded(part, operators) for key, part in value.items()}
    if isinstance(value, list):
        return [_recoded(part, operators) for part in value]
    return value
