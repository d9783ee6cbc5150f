"""Results and models as the files that users keep."""

import json
import os
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from rayident.errors import InputError
from rayident.models.model import Model
from rayident.models.scores import Record
from rayident.runs.checkpoints import CHECKPOINT, PREVIOUS
from rayident.runs.result import RESULT_FORMAT, Result

RESULT, MODEL, SETTINGS, HISTORY = "result.json", "model.json", "settings.toml", "history.parquet"
MODEL_FORMAT = 1
_MOST_BYTES = 64 * 2**20

Stored = TypeVar("Stored", bound=Record)


def model_json(model: Model) -> str:
    return _to_json({"format": MODEL_FORMAT} | model.model_dump())


def result_json(result: Result) -> str:
    absent = (
        {"model", "front", "rivals", "linear", "last_value", "loss"}
        if not result.model
        else set()
        if result.selection
        else {"selection"}
    )
    return _to_json(result.model_dump(exclude=absent))


def load(path: str | os.PathLike[str]) -> Any:
    """The `Result` in a run's folder, or the `Model` in a model.json."""
    return load_result(Path(path)) if _is_run(Path(path)) else load_model(Path(path))


def load_result(path: Path) -> Result:
    if (path / SETTINGS).exists() and not (path / RESULT).exists():
        raise InputError(f"The run {path} has no result yet: it has only just begun, or was killed then.")
    file = path / RESULT if path.is_dir() else path
    return _read(file, Result, RESULT_FORMAT).model_copy(update={"run": str(file.parent)})


def load_model(path: Path, pick: int | None = None) -> Model:
    """The model in a model.json, or that of a run."""
    if _is_run(path):
        return load_result(path).pick(pick)
    model = _read(path / MODEL if path.is_dir() else path, Model, MODEL_FORMAT)
    if pick is not None:
        raise InputError(f"{path} holds a single model. For --pick, name the run's folder.")
    return model


def files_of(path: Path) -> list[Path]:
    """The files that make up the run or model at `path`."""
    folder = path if path.is_dir() else path.parent
    return [path, *(folder / name for name in (RESULT, MODEL, SETTINGS, HISTORY, CHECKPOINT, PREVIOUS))]


def _is_run(path: Path) -> bool:
    holds_only_a_model = (path / MODEL).exists() and not (path / SETTINGS).exists() and not (path / RESULT).exists()
    return (path.is_dir() and not holds_only_a_model) or path.name == RESULT


def _to_json(values: dict[str, Any]) -> str:
    return json.dumps(values, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _read(path: Path, kind: type[Stored], known_format: int) -> Stored:
    what = f"a rayident {kind.__name__.lower()}"
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is larger than {_MOST_BYTES >> 20} MB, which is the limit for {what}.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a run's folder.") from None
    try:
        values = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not {what}: it cannot be read as JSON.") from None
    if not isinstance(values, dict) or not isinstance(version := values.get("format"), int):
        raise InputError(f"{path} is not {what}: it has no format version.")
    if version != known_format:
        raise InputError(f"{path} has format {version}, and this rayident reads {known_format}. Upgrade rayident.")
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{path} is not {what}: {'.'.join(map(str, fault['loc'][:3]))} {fault['msg']}.") from None
