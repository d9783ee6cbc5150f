"""Which files an output may replace: never data, a model or a file of a run."""

import json
from collections.abc import Iterable
from pathlib import Path

from rayident.errors import InputError
from rayident.runs.stored import RUN_FILES, is_in_a_run, load_result, load_settings

_NEVER_TABLES = (".html", ".htm", ".c", ".h", ".py", ".tex", ".onnx")
_BYTES_OF_A_HEAD = 4_096


def check_replaceable(out: Path, inputs: Iterable[Path]) -> None:
    """`inputs` are the command's models, runs and data. Raises InputError if writing `out` would lose something."""
    target = out.resolve()
    if target.name in RUN_FILES and is_in_a_run(target):
        reason = "a file of a run"
    elif not target.is_file():
        return
    elif any(path.exists() and target.samefile(path) for each in inputs for path in (each, *_data_of(each))):
        reason = "an input of this command or of its run"
    elif _is_a_model(target):
        reason = "a model"
    elif out.suffix.lower() not in _NEVER_TABLES and _is_data(out):
        reason = "a table of data"
    else:
        return
    raise InputError(f"{out} is {reason}, and would be lost. Give another --out.")


def _data_of(path: Path) -> list[Path]:
    """What the run at, or around, this path has read."""
    folder = path if path.is_dir() else path.parent
    try:
        settings = load_settings(folder)
        names = [settings.test, settings.target_file, *load_result(folder).data]
    except InputError:
        return []
    return [Path(name) for name in names if isinstance(name, str)]


def _is_a_model(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_BYTES_OF_A_HEAD)
    keys = (json.dumps(key).encode() + b":" for key in ("formula", "stopped_by"))
    return head.lstrip().startswith(b"{") and any(key in head for key in keys)


def _is_data(path: Path) -> bool:
    """A table of numbers, unless it has the column that `predict` and the workbook write."""
    from rayident.data.files.sources import read_blocks
    from rayident.data.files.wishes import Wishes
    from rayident.data.table.table import Table
    from rayident.settings.reading import Reading

    try:
        block = next(read_blocks(path, Wishes(Reading(decimal=".", sheet="1"), ["prediction"])))
    except InputError:  # a ragged line or an unusual encoding does not make a table worthless
        return path.suffix.lower() in (".csv", ".tsv") and path.stat().st_size > _BYTES_OF_A_HEAD
    table = Table([block])
    has_numbers = any(table.column(name).kind != "text" for name in table.names[:100])
    return has_numbers and table.rows * len(table.names) > 1 and not table.find("prediction")
