"""Dataclasses of plain values and arrays as bytes. Unpacking builds only the declared types, and never runs code."""

import dataclasses
import functools
import io
import json
import zlib
from typing import Any, TypeVar, cast

import msgpack
import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

Packed = TypeVar("Packed")

_ARRAY, _GENERATOR = 1, 2


def pack(value: object) -> bytes:
    return msgpack.packb(value, default=_to_plain)


def unpack(data: bytes, kind: type[Packed]) -> Packed:
    return validated(unpack_plain(data), kind)


def validated(plain: Any, kind: type[Packed]) -> Packed:
    """Raises ValueError if the plain values do not make one."""
    return _adapter(cast(Any, kind)).validate_python([plain])[0]


def unpack_plain(data: bytes) -> Any:
    """With dicts and lists in the place of all classes."""
    return msgpack.unpackb(data, ext_hook=_from_extension, strict_map_key=False)


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # A dataclass takes no configuration here, but a list of them does.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))


def _to_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        np.save(file := io.BytesIO(), value, allow_pickle=False)
        return msgpack.ExtType(_ARRAY, zlib.compress(file.getbuffer(), level=1))
    if isinstance(value, np.random.Generator):
        return msgpack.ExtType(_GENERATOR, json.dumps(value.bit_generator.state).encode())
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return value.model_dump()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _from_extension(code: int, data: bytes) -> Any:
    if code == _ARRAY:
        return np.load(io.BytesIO(zlib.decompress(data)), allow_pickle=False)
    generator = np.random.default_rng(0)
    generator.bit_generator.state = json.loads(data)
    return generator
