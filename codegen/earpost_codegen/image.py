"""The integer model and its binary image, which device/kernel/image.c reads.

Unpacking checks an image's header and checksum. Only the kernel checks how its stages fit.
"""

import struct
import zlib
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, get_args, get_type_hints

import numpy as np

from earpost_codegen.errors import EarpostError
from earpost_codegen.records import KINDS, Record, record_type

MAGIC = b"EPIM"
VERSION = 1
MAX_STAGES, MAX_CLASSES = 24, 32

_PREAMBLE = struct.Struct("<4sII")  # magic, version, CRC-32 of all that follows
_HEADER = struct.Struct("<6I")  # bytes, rate, cycles, stages, classes, bytes of names
_RECORD = struct.Struct("<12sI")
_NUMBER = struct.Struct("<i")
_TABLE = struct.Struct("<II")


@dataclass(frozen=True)
class IntegerModel:
    rate_hz: int
    classes: tuple[str, ...]
    records: tuple[Record, ...]
    cycles_per_second: int = 0


def model_id(image: bytes) -> int:
    """The checksum of an image, by which boards name their model."""
    return int(_PREAMBLE.unpack_from(image)[2])


def seal(image: bytes) -> bytes:
    """`image` with its checksum computed afresh."""
    body = image[_PREAMBLE.size :]
    return _PREAMBLE.pack(MAGIC, VERSION, zlib.crc32(body)) + body


def pack(model: IntegerModel) -> bytes:
    names = _padded(b"".join(name.encode() + b"\0" for name in model.classes))
    body = names + b"".join(_pack_record(record) for record in model.records)
    header = _HEADER.pack(
        _PREAMBLE.size + _HEADER.size + len(body),
        model.rate_hz,
        model.cycles_per_second,
        len(model.records),
        len(model.classes),
        len(names),
    )
    return seal(bytes(_PREAMBLE.size) + header + body)


def unpack(image: bytes) -> IntegerModel:
    offset = _PREAMBLE.size + _HEADER.size
    if len(image) < offset or not image.startswith(MAGIC):
        raise EarpostError("this is not a model image, or it is cut short. Export it again.")
    _, version, crc = _PREAMBLE.unpack_from(image)
    size, rate_hz, cycles, stages, classes, names_bytes = _HEADER.unpack_from(image, _PREAMBLE.size)
    if version != VERSION:
        raise EarpostError(f"the model image has version {version}, not {VERSION}. Update earpost.")
    if size > len(image):
        raise EarpostError(f"the model image has {len(image)} of its {size} bytes. Copy it again.")
    if zlib.crc32(image[_PREAMBLE.size : size]) != crc:
        raise EarpostError("the model image is damaged: its checksum is wrong. Copy it again.")
    try:
        names = image[offset : offset + names_bytes].decode().split("\0")[:classes]
        offset += names_bytes
        records = []
        for _ in range(stages):
            name, length = _RECORD.unpack_from(image, offset)
            start = offset + _RECORD.size
            offset = start + length
            kind = name.rstrip(b"\0").decode()
            records.append(unpack_fields(kind, image[start:offset]))
    except (struct.error, ValueError) as error:
        raise EarpostError(f"the model image is malformed ({error}). Train it again.") from error
    return IntegerModel(rate_hz, tuple(names), tuple(records), cycles)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


@cache
def _layout(kind: str) -> dict[str, np.dtype[Any] | None]:
    """Each field's table type, or None for a number."""
    cls = record_type(kind)
    hints = get_type_hints(cls)
    return {field.name: _table_type(hints[field.name]) for field in fields(cls)}


def _table_type(hint: Any) -> np.dtype[Any] | None:
    if hint is int:
        return None
    _shape, dtype = get_args(hint)
    stored: np.dtype[Any] = np.dtype(get_args(dtype)[0]).newbyteorder("<")
    return stored


def _pack_record(record: Record) -> bytes:
    data = pack_fields(record)
    return _RECORD.pack(record.kind.encode(), len(data)) + data


def pack_fields(record: Record) -> bytes:
    """A record's struct and tables, as its stage sees them."""
    layout = _layout(record.kind)
    start = sum(_NUMBER.size if dtype is None else _TABLE.size for dtype in layout.values())
    head = b""
    tables = b""
    for name, dtype in layout.items():
        value = getattr(record, name)
        if dtype is None:
            head += _NUMBER.pack(value)
        else:
            table = value.astype(dtype, casting="equiv").tobytes()
            head += _TABLE.pack(start + len(tables), len(table))
            tables += _padded(table)
    return head + tables


def unpack_fields(kind: str, data: bytes) -> Record:
    if kind not in KINDS:
        raise EarpostError(f"the model image holds an unknown stage, {kind!r}. Update earpost.")
    values: dict[str, object] = {}
    offset = 0
    for name, dtype in _layout(kind).items():
        if dtype is None:
            (values[name],) = _NUMBER.unpack_from(data, offset)
            offset += _NUMBER.size
        else:
            start, size = _TABLE.unpack_from(data, offset)
            values[name] = np.frombuffer(data, dtype, size // dtype.itemsize, start)
            offset += _TABLE.size
    return record_type(kind)(**values)
