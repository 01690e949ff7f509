"""The safetensors format: 8 bytes that give a JSON header's length, the header, and the data.

The header maps each name to `{"dtype", "shape", "data_offsets"}`. The tensors fill the data without
gaps, row-major and little-endian.
"""

import json
import math
import mmap
import os
from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

from spirvana.errors import InvalidError
from spirvana.plan.expressions import ITEM_SIZES
from spirvana.plan.program import Data

_LENGTH_SIZE = 8
_MAX_HEADER_SIZE = 100_000_000  # The format's own limit.
_DATA_ALIGNMENT = 64
_METADATA = "__metadata__"

_FORMAT_DTYPES = {
    "i1": "BOOL",
    **{f"i{width}": f"I{width}" for width in (8, 16, 32, 64)},
    **{f"ui{width}": f"U{width}" for width in (8, 16, 32, 64)},
    **{name: name.upper() for name in ("f16", "bf16", "f32", "f64")},
    "f8E4M3FN": "F8_E4M3",
    "f8E5M2": "F8_E5M2",
    "complex<f32>": "C64",
}
_PLAN_DTYPES = {theirs: ours for ours, theirs in _FORMAT_DTYPES.items()}


class StoredTensor(NamedTuple):
    """`dtype` is the plan's name for it."""

    dtype: str
    shape: tuple[int, ...]
    data: Data


class FileLayout(NamedTuple):
    """The pieces of a file in order, and where each tensor starts in it."""

    parts: list[Data]
    offsets: dict[str, int]


def stored_type(dtype: str, shape: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
    """An element type that the format lacks is stored as a last axis of bytes."""
    if dtype == "index":
        return "i32", shape
    return (dtype, shape) if dtype in _FORMAT_DTYPES else ("ui8", (*shape, ITEM_SIZES[dtype]))


def lay_out(tensors: Mapping[str, StoredTensor]) -> FileLayout:
    """Copies no data. Wide elements come first, which aligns every tensor without a gap."""
    names = sorted(tensors, key=lambda name: -ITEM_SIZES[tensors[name].dtype])
    entries: dict[str, Any] = {}
    end = 0
    for name in names:
        dtype, shape = stored_type(tensors[name].dtype, tensors[name].shape)
        start, end = end, end + len(tensors[name].data)
        entries[name] = {
            "dtype": _FORMAT_DTYPES[dtype],
            "shape": shape,
            "data_offsets": (start, end),
        }
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-(_LENGTH_SIZE + len(header)) % _DATA_ALIGNMENT)
    head = len(header).to_bytes(_LENGTH_SIZE, "little") + header
    offsets = {name: len(head) + entries[name]["data_offsets"][0] for name in names}
    return FileLayout([head, *(tensors[name].data for name in names)], offsets)


def is_valid_name(name: str) -> bool:
    return name != _METADATA and name.isprintable()


def map_file(file: BinaryIO) -> memoryview:
    """The file's contents, which the system reads when they are touched and may drop again."""
    if not os.fstat(file.fileno()).st_size:
        return memoryview(b"")
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def read(path: str | os.PathLike[str]) -> dict[str, StoredTensor]:
    """Maps the file. Tensors of a dtype that plans lack are left out."""
    try:
        with open(path, "rb") as file:
            contents = map_file(file)
    except OSError as error:
        raise InvalidError(f"cannot read {os.fsdecode(path)}: {error.strerror}") from None
    try:
        return _tensors(contents)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        reason = f"an entry lacks {error}" if isinstance(error, KeyError) else error
        raise InvalidError(f"{os.fsdecode(path)} is no safetensors file: {reason}") from None


def _tensors(contents: memoryview) -> dict[str, StoredTensor]:
    header_end = _LENGTH_SIZE + int.from_bytes(contents[:_LENGTH_SIZE], "little")
    if header_end > min(len(contents), _MAX_HEADER_SIZE):
        raise ValueError("it does not start with the length of a header")
    data = contents[header_end:]
    tensors = {}
    for name, entry in json.loads(bytes(contents[_LENGTH_SIZE:header_end])).items():
        if name == _METADATA or entry["dtype"] not in _PLAN_DTYPES:
            continue
        dtype, shape = _PLAN_DTYPES[entry["dtype"]], tuple(entry["shape"])
        start, end = entry["data_offsets"]
        if not all(type(number) is int and number >= 0 for number in (*shape, start, end)):
            raise ValueError(f"the shape and offsets of {name!r} must be whole numbers")
        size = math.prod(shape) * ITEM_SIZES[dtype]
        if end - start != size or end > len(data):
            raise ValueError(f"{name!r} needs {size} bytes, but has {len(data[start:end])}")
        tensors[name] = StoredTensor(dtype, shape, data[start:end])
    return tensors
