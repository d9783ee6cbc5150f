"""Bring what earlier releases stored up to today's formats. Nothing else knows the old ones.

It works on plain dicts and lists, and so holds whatever becomes of today's classes.
"""

import statistics
from typing import Any

Plain = dict[str, Any]

# Format 1 stored an operator as its position in this list.
_OPERATORS_OF_FORMAT_1 = [
    *("aq", "logabs", "sqrtabs", "square", "where", "add", "sub", "mul", "div", "pow", "min", "max", "abs", "sqrt"),
    *("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "tanh", "neg", "choose"),
    *("lt", "le", "gt", "ge", "eq", "ne"),
]


def migrate_settings(settings: Plain) -> Plain:
    """From format 1, which read, split and fitted tables in these ways. Its runs go on so."""
    reading = {"split_copies": True, "bridge_long_gaps": False, "time_zone": "UTC", "drop_wild_rows": False}
    return reading | {"folds": 0, "widen_selection": False, "nonnegative": False} | settings


def migrate_checkpoint(old: Plain) -> Plain:
    """From format 1. It had one slot for the islands at work, and left their work out of the run's counts."""
    at_work, detour = _archipelago(old["voyage"], old["seconds"]), old["detour"]
    selection = old["selecting"] and old["selecting"] | {"islands": at_work}
    formulas = {
        "round": old["round"],
        "pilot": old["pilot"],
        "kept": [] if detour else old["kept"],
        "laws": None,
        "islands": None,
    }
    if detour:
        parked = _archipelago(detour["parked"], detour["seconds"])
        formulas["islands"] = parked or at_work
        formulas["laws"] = {
            "surrogate": detour["surrogate"],
            "error": detour["error"],
            "share": detour["share"],
            "is_exact": bool(parked and parked["stopped_by"] == "exact"),
            "scores": detour["misses"],
            "kept": old["kept"],
            "islands": at_work if parked else None,
            "has_ended": not parked,
        }
    elif not selection:
        formulas["islands"] = at_work
    counts = dict(old["counts"])
    for name, count in _counts(at_work).items() if at_work else ():
        counts[name] = counts.get(name, 0) + count
    return {
        "command": old["command"],
        "settings": migrate_settings(old["settings"]),
        "sources": old["sources"],
        "checksums": old["checksums"],
        "operators": _OPERATORS_OF_FORMAT_1,
        "account": {
            "seconds": old["seconds"],
            "saving_seconds": old["saving_seconds"],
            "counts": counts,
            "history": old["history"],
        },
        "search": {"selection": selection, "selected": old["selected"], "formulas": formulas},
    }


def _archipelago(voyage: Plain | None, stopped_at: float) -> Plain | None:
    """`stopped_at` is when it last ran, on the run's clock."""
    if not voyage:
        return None
    kept = {name: value for name, value in voyage.items() if name != "began"}
    return kept | {"seconds": max(stopped_at - voyage["began"], 0)}


def _counts(archipelago: Plain) -> Plain:
    tallies = [report["tally"] for report in archipelago["reports"].values()]
    return {
        "evaluations": sum(tally["children"] for tally in tallies),
        "duplicates": sum(tally["duplicates"] for tally in tallies),
        "rows_evaluated": sum(tally["rows"] for tally in tallies),
        "generations": round(statistics.mean([tally["generations"] for tally in tallies] or [0])),
        **{name: archipelago[name] for name in ("migrations", "shifts", "barrier_seconds")},
    }
