"""Files that are either whole or not there."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFTS = ".*.????????.tmp"  # a killed process leaves its draft behind


@contextmanager
def replacing(path: Path, backup: Path | None = None) -> Iterator[Path]:
    """A path to write to. Its content takes the place of `path` in one step, and only if nothing went wrong."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        yield path
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        if path.exists():
            draft.touch(mode=0o600)
            shutil.copymode(path, draft)  # before any content, which may be private
        yield draft
        _sync(draft)
        if backup and path.exists():
            path.replace(backup)
        draft.replace(path)
        _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
