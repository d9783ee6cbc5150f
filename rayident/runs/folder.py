"""Hold a run's folder, and write to it."""

import itertools
import os
import shlex
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import tomli_w
from filelock import FileLock, Timeout

from rayident.errors import InputError, RunError
from rayident.runs.checkpoints import CHECKPOINT, PREVIOUS, write_checkpoint
from rayident.runs.files import DRAFTS, replacing
from rayident.runs.result import Result
from rayident.runs.stored import HISTORY, LOCK, MODEL, RESULT, SETTINGS, load_result, model_json, result_json
from rayident.search.history import History
from rayident.settings import Settings
from rayident.settings.parsing import SETTINGS_FORMAT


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
    result = _readable_result(folder)
    return result if result and result.finished else None


def reopen(folder: Path) -> None:
    """Mark the result as that of a run which is going."""
    if result := _readable_result(folder):
        _write(folder / RESULT, result_json(result.model_copy(update={"stopped_by": None, "finished": False})))


def _readable_result(folder: Path) -> Result | None:
    """The checkpoint has all that a run needs, so a result that is damaged is only made again."""
    try:
        return load_result(folder)
    except InputError:
        return None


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


def _unusable(folder: Path, error: OSError) -> InputError:
    return InputError(f"The run cannot be kept in {folder}: {error.strerror}. Give another --out.")


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")
