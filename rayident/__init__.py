"""rayident turns a table of measurements into formulas."""

import importlib
from typing import TYPE_CHECKING, Any

from rayident.errors import InputError, Interrupted, RunError

if TYPE_CHECKING:
    from rayident.api import fit, report, resume, select
    from rayident.runs.model import Model
    from rayident.runs.result import Result
    from rayident.runs.stored import load
    from rayident.settings import Settings

__all__ = [
    "InputError",
    "Interrupted",
    "Model",
    "Result",
    "RunError",
    "Settings",
    "fit",
    "load",
    "report",
    "resume",
    "select",
]
_HOMES = {
    "Model": "runs.model",
    "Result": "runs.result",
    "fit": "api",
    "select": "api",
    "resume": "api",
    "report": "api",
    "Settings": "settings",
    "load": "runs.stored",
}


def __getattr__(name: str) -> Any:
    """Load a name's module on first use, so that importing rayident and asking for --help stay quick."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
