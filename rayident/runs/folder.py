"""Write a run's folder, and read it back."""

import itertools
import json
import os
import shlex
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import tomli_w
from filelock import FileLock, Timeout
from pydantic import ValidationError

from rayident.errors import InputError, RunError
from rayident.models.model import Model
from rayident.models.scores import Record
from rayident.runs.checkpoints import CHECKPOINT, PREVIOUS, write_checkpoint
from rayident.runs.files import DRAFTS, replacing
from rayident.runs.history import History
from rayident.runs.result import RESULT_FORMAT, Result
from rayident.settings import SETTINGS_FORMAT, Settings

RESULT, MODEL, SETTINGS, HISTORY = "result.json", "model.json", "settings.toml", "history.parquet"
LOCK = "lock"
MODEL_FORMAT = 1
_MOST_BYTES = 64 * 2**20

Stored = TypeVar("Stored", bound=Record)


def new_folder_name(stem: str) -> Path:
    """A path under runs/ that no other run has."""
    name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    numbered = (Path("runs", name + (f"-{number}" if number else "")) for number in itertools.count())
    return next(path for path in numbered if not path.exists())


def check_free(folder: Path) -> None:
    """What a run leaves when it is killed before its first checkpoint does not count."""
    try:
        if folder.exists() and (not folder.is_dir() or {*folder.iterdir()} - {folder / LOCK, *folder.glob(DRAFTS)}):
            advice = f", or go on with: {resume_command(folder)}" if (folder / CHECKPOINT).exists() else "."
            raise InputError(
                f"{folder} already exists, and a run never overwrites anything. Give another --out{advice}"
            )
    except OSError as error:
        raise _unusable(folder, error) from None


def resume_command(folder: str | Path | None) -> str:
    return f"rayident resume {shlex.quote(str(folder))}"


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold a new folder. Of two runs that want the same one, only the first gets it."""
    with _locked(folder):
        check_free(folder)
        yield


def hold(folder: Path) -> AbstractContextManager[None]:
    if not any((folder / name).exists() for name in (CHECKPOINT, PREVIOUS)):
        raise InputError(f"{folder} is not a run that can be resumed: it has no checkpoint.")
    return _locked(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another process holds the run {folder}. Wait for it to end, or stop it.") from None
    except OSError as error:
        raise _unusable(folder, error) from None
    try:
        for draft in folder.glob(DRAFTS):
            draft.unlink()
        yield
    finally:
        lock.release()


def begin(folder: Path, settings: Settings, state: bytes) -> None:
    try:
        write_checkpoint(folder, state)
        _write(folder / SETTINGS, tomli_w.dumps({"format": SETTINGS_FORMAT} | settings.model_dump(exclude_none=True)))
    except OSError as error:
        raise _unusable(folder, error) from None


def finished_result(folder: Path) -> Result | None:
    result = load_result(folder) if (folder / RESULT).exists() else None
    return result if result and result.finished else None


def reopen(folder: Path) -> None:
    """Mark the result as that of a run which is going."""
    if (folder / RESULT).exists():
        _write(
            folder / RESULT, result_json(load_result(folder).model_copy(update={"stopped_by": None, "finished": False}))
        )


def save(folder: Path, result: Result, history: History) -> None:
    import pyarrow.parquet

    if result.model:
        _write(folder / MODEL, model_json(result.model))
    with replacing(folder / HISTORY) as draft:
        pyarrow.parquet.write_table(history.to_arrow(), draft)
    _write(folder / RESULT, result_json(result))


def finish(folder: Path, result: Result, history: History) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        save(folder, result, history)
    except OSError as error:
        found = result.model.formula if result.model else result.selection and result.selection.inputs
        raise RunError(
            f"The result cannot be saved in {folder}: {error.strerror or error}. Make room and run "
            f"{resume_command(folder)}. It found {found}"
        ) from error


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


def _unusable(folder: Path, error: OSError) -> InputError:
    return InputError(f"The run cannot be kept in {folder}: {error.strerror}. Give another --out.")


def _to_json(values: dict[str, Any]) -> str:
    return json.dumps(values, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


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
