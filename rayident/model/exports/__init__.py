"""A model for other programs. Each format is a module to_NAME with a function `write`, which takes a `Program`."""

import importlib
import pkgutil
import re
from typing import Any

from rayident.errors import InputError, needing_extra, suggestion
from rayident.model.exports.program import lower
from rayident.model.record import ModelRecord

FORMATS = [
    module.name.removeprefix("to_") for module in pkgutil.iter_modules(__path__) if module.name.startswith("to_")
]
_LONGEST_HISTORY = 100_000


def export(model: ModelRecord, to: str, name: str = "", single: bool = False) -> str | bytes:
    if to not in FORMATS:
        raise InputError(f"There is no format {to!r}. {suggestion(to, FORMATS)}")
    if (name or single) and to != "c":
        raise InputError("--name and --single are for --to c.")
    if name and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,40}", name):
        raise InputError(f"--name cannot be {name!r}. It needs letters, digits and underscores, with a letter first.")
    if model.history > _LONGEST_HISTORY:
        raise InputError(f"The lags reach back {model.history:,} rows, and the limit is {_LONGEST_HISTORY:,}.")
    with needing_extra(to):
        module: Any = importlib.import_module(f"{__name__}.to_{to}")
    return module.write(lower(model), name, single) if to == "c" else module.write(lower(model))
