"""A run's two checkpoint files. Each is a line with the format and a checksum, and then the packed state."""

import hashlib
import logging
import re
from pathlib import Path

from rayident.errors import InputError
from rayident.runs.files import replacing

CHECKPOINT_FORMAT = 2
CHECKPOINT, PREVIOUS = "checkpoint", "checkpoint.previous"

log = logging.getLogger(__name__)


def write_checkpoint(folder: Path, state: bytes) -> None:
    """The last one only becomes the previous one once the new one is whole."""
    with replacing(folder / CHECKPOINT, backup=folder / PREVIOUS) as draft, draft.open("wb") as file:
        file.write(b"rayident checkpoint %d %s\n" % (CHECKPOINT_FORMAT, _checksum(CHECKPOINT_FORMAT, state)))
        file.write(state)


def read_checkpoint(folder: Path) -> tuple[int, bytes]:
    """The format and the newest state that is whole. The caller must hold the run."""
    for path in (folder / CHECKPOINT, folder / PREVIOUS):
        header, _, state = path.read_bytes().partition(b"\n") if path.exists() else (b"", b"", b"")
        match = re.fullmatch(rb"rayident checkpoint (\d{1,9}) (\w+)", header)
        if not (match and match[2] == _checksum(version := int(match[1]), state)):
            continue
        if version not in (1, CHECKPOINT_FORMAT):
            raise InputError(
                f"{path} has format {version}, and this rayident reads {CHECKPOINT_FORMAT}. Upgrade rayident."
            )
        if path.name == PREVIOUS:
            log.warning("The last checkpoint is damaged or missing. Going on from the one before.")
            (folder / CHECKPOINT).unlink(missing_ok=True)  # or it would take the good one's place
        return version, state
    raise InputError(f"The run {folder} cannot be resumed: it has no checkpoint that is whole.")


def _checksum(version: int, state: bytes) -> bytes:
    digest = hashlib.sha256(b"%d" % version)
    digest.update(state)
    return digest.hexdigest().encode()
