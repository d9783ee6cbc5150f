"""A model for other programs. Each format has a module, with a function `write`."""

import importlib
import re
from typing import Any

from rayident.errors import InputError, needing_extra, suggestion
from rayident.models.model import Model

FORMATS = ("python", "c", "latex", "excel", "onnx")


def export(model: Model, to: str, name: str = "", single: bool = False) -> str | bytes:
    if to not in FORMATS:
        raise InputError(f"There is no format {to!r}. {suggestion(to, FORMATS)}")
    if (name or single) and to != "c":
        raise InputError("--name and --single are for --to c.")
    if name and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,40}", name):
        raise InputError(f"--name cannot be {name!r}. It needs letters, digits and underscores, with a letter first.")
    with needing_extra(to):
        module: Any = importlib.import_module(f"{__name__}.to_{to}")
    return module.write(model, name, single) if to == "c" else module.write(model)


def to_expressions(model: Model) -> Any:
    from rayident.models.exports.symbolic import readable

    expressions = [readable(tree) for tree in model.trees]
    return dict(zip(model.labels, expressions, strict=True)) if model.labels else expressions[0]
