"""Check what the user asks of a formula against the data: directions, bounds and formulas to start from."""

from pathlib import Path

import numpy as np

from rayident.data.preparation.dataset import Dataset
from rayident.data.table.names import match_columns
from rayident.errors import InputError, listing, suggestion
from rayident.expression.parsing import parse
from rayident.expression.tree import Call, column_of, variables, walk
from rayident.fitting.classes.decision import resolve_decision
from rayident.runs.stored import load_model
from rayident.settings import Settings
from rayident.settings.declaring import NO_BOUNDS


def resolve_steering(settings: Settings, dataset: Dataset) -> Settings:
    """With names in place of patterns, and formulas in place of saved models."""
    if dataset.labels and (settings.increasing or settings.decreasing or settings.bounds != NO_BOUNDS):
        raise InputError(f"Directions and bounds are for a regression, but {dataset.target!r} holds classes.")
    settings = resolve_decision(settings, dataset.labels, dataset.seen)
    rising, falling = (
        match_columns(names, dataset.train.table) for names in (settings.increasing, settings.decreasing)
    )
    if both := rising & falling:
        raise InputError(f"{listing(sorted(both))} cannot be both --increasing and --decreasing.")
    if dataset.target in rising | falling:
        raise InputError("--increasing and --decreasing name inputs, and not the target.")
    starts = tuple(text for start in settings.start for text in _formulas(start))
    for text in starts:
        _check_start(text, dataset)
    return settings.changed(increasing=sorted(rising), decreasing=sorted(falling), start=starts)


def _formulas(start: str) -> list[str]:
    """A saved model is a folder with a result, or a file whose name ends in .json."""
    if not (start.endswith(".json") or (len(start) < 255 and Path(start, "result.json").exists())):
        return [start]
    formula = load_model(Path(start)).formula
    return [formula] if isinstance(formula, str) else list(formula.values())


def _check_start(text: str, dataset: Dataset) -> None:
    from rayident.expression.evaluation import evaluate, load_interpreter  # loads Numba

    tree, candidates = parse(text), dataset.candidates.variables
    for variable in set(variables(tree)).difference(candidates):
        advice = suggestion(str(variable), map(str, candidates))
        if any(column_of(other) == column_of(variable) for other in candidates):
            advice = "Widen --lags."
        raise InputError(f"The starting formula uses {str(variable)!r}, which is not a candidate. {advice}")
    for node in walk(tree):
        if isinstance(node, Call) and not node.operator.weight and node.operator.name != "neg":
            raise InputError("A starting formula can only compare in the form where(a > b, c, d).")
    load_interpreter()
    if not all(np.isfinite(evaluate([tree], rows, len(rows))).all() for rows in (dataset.searched, dataset.judged)):
        raise InputError(f"The starting formula {text[:60]!r} is undefined or infinite on some rows.")
