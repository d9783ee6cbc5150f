"""Results and models as the files that users keep."""

import json
import os
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from rayident.errors import InputError
from rayident.model.record import Training
from rayident.model.scores import Record
from rayident.runs.checkpoints import CHECKPOINT, PREVIOUS
from rayident.runs.model import Model
from rayident.runs.result import RESULT_FORMAT, Result
from rayident.settings import Settings
from rayident.settings.parsing import read_settings

RESULT, MODEL, SETTINGS, HISTORY = "result.json", "model.json", "settings.toml", "history.parquet"
LOCK = "lock"
RUN_FILES = (RESULT, MODEL, SETTINGS, HISTORY, CHECKPOINT, PREVIOUS, LOCK)
MODEL_FORMAT = 1
_MOST_BYTES = 64 * 2**20

Stored = TypeVar("Stored", bound=Record)


def model_json(model: Model) -> str:
    return _to_json({"format": MODEL_FORMAT} | model.model_dump())


def result_json(result: Result) -> str:
    absent = set() if result.selection else {"selection"}
    if not result.model:
        absent = {"model", "front", "rivals", "linear", "last_value", "loss"}
    return _to_json(result.model_dump(exclude=absent))


def load(path: str | os.PathLike[str]) -> Any:
    """The `Result` in a run's folder, or the `Model` in a model.json."""
    return load_result(Path(path)) if _is_run(Path(path)) else load_model(Path(path))


def load_result(path: Path) -> Result:
    if (path / SETTINGS).exists() and not (path / RESULT).exists():
        raise InputError(f"The run {path} has no result yet: it has only just begun, or was killed then.")
    file = path / RESULT if path.is_dir() else path
    result = _read(file, Result, RESULT_FORMAT)
    changes: dict[str, Any] = {"run": str(file.parent)}
    if result.model:
        changes["model"] = model = _with_training(result.model, file.parent)
        changes["front"] = [each.model_copy(update={"training": model.training}) for each in result.front]
        changes["linear"] = result.linear and _with_training(result.linear, file.parent)
    return result.model_copy(update=changes)


def load_model(path: Path, pick: int | str | None = None) -> Model:
    """The model in a model.json, or that of a run."""
    if _is_run(path):
        return load_result(path).pick(pick)
    file = path / MODEL if path.is_dir() else path
    model = _read(file, Model, MODEL_FORMAT)
    if pick is not None:
        raise InputError(f"{path} holds a single model. For --pick, name the run's folder.")
    return _with_training(model, file.parent) if file.name == MODEL else model


def load_settings(folder: Path) -> Settings:
    return read_settings({}, folder / SETTINGS)


def is_in_a_run(path: Path) -> bool:
    return sum((path.parent / name).exists() for name in RUN_FILES) > 1


def _with_training(model: Model, folder: Path) -> Model:
    """Early models do not say what they were fitted under, but their run's settings do."""
    if "training" in model.model_fields_set or not is_in_a_run(folder / MODEL):
        return model
    try:
        return model.model_copy(update={"training": Training.of(load_settings(folder))})
    except InputError:
        return model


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
