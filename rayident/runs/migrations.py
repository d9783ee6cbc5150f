"""Bring what earlier releases stored up to today's formats. Nothing else knows the old ones."""

from rayident.packing import pack, unpack_plain
from rayident.settings import SETTINGS_OF_FORMAT_1


def migrate_checkpoint(packed: bytes) -> bytes:
    """From format 1."""
    state = unpack_plain(packed)
    return pack(state | {"settings": SETTINGS_OF_FORMAT_1 | state["settings"]})
