"""Numbers and arrays as the command line spells them: `0.5`, `2x2xf32=[[1,2],[3,4]]`."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.runtime.calling.arguments import number
from spirvana.runtime.dtypes import FLOATS, numpy_dtype
from spirvana.runtime.execution.scalars import from_bytes, to_bytes
from spirvana.scalars.dtypes import DTYPES

_ARRAY = re.compile(r"((?:[0-9]{1,18}x)*)([a-z]\w*(?:<f[0-9]+>)?)(?:=(.*))?", re.DOTALL)
_HEXADECIMAL = re.compile(r"[+-]?0[xX][0-9a-fA-F]+")
_WORD = r"[^\s,\[\]]+"
_BOOLEANS = {"true": True, "false": False}


def parse_number(text: str, dtype: str | None = None) -> complex:
    """As in MLIR, a hexadecimal number gives the bits of a float."""
    text = text.strip()
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    readers: list[Callable[[str], complex]] = [int, partial(int, base=0), float, complex]
    if dtype is not None and dtype in FLOATS:
        if _HEXADECIMAL.fullmatch(text):
            return _from_bits(text, dtype)
        readers.insert(0, float)  # Read as an integer, -0 would lose its sign.
    for read in readers:
        with suppress(ValueError):
            return read(text)
    raise InvalidError(f"{text!r} is not a number")


def _from_bits(text: str, dtype: str) -> complex:
    bits, described = int(text, 16), DTYPES[dtype]
    if text.startswith("-") or bits.bit_length() > described.width:
        raise InvalidError(f"{text} is not the {described.width} bits of an {dtype}")
    return from_bytes(bits.to_bytes(described.size, "little"), dtype)


def parse_array(text: str) -> NDArray[Any] | None:
    """None if the text does not begin with a type. One value fills the array; none means zeros."""
    literal = _ARRAY.fullmatch(text.strip())
    if not literal or literal[2].removeprefix("s") not in DTYPES:
        return None
    shape = tuple(map(int, literal[1].split("x")[:-1]))
    dtype = literal[2].removeprefix("s")
    values = "0" if literal[3] is None else literal[3]
    what = f"--input {text}" if len(text) <= 40 else f"--input {text[:40]}…"
    words = re.findall(_WORD, values)
    if len(words) not in (1, math.prod(shape)):
        raise InvalidError(f"{what}: expected {math.prod(shape)} values or one, got {len(words)}")
    nesting = _without_leading_ones(_nesting(values, what))
    if len(nesting) > 1 and nesting != _without_leading_ones(shape):
        raise InvalidError(f"{what}: the brackets give the shape {nesting}, not {shape}")
    numbers = (number(what, dtype, parse_number(word, dtype)) for word in words)
    flat = np.frombuffer(b"".join(to_bytes(each, dtype) for each in numbers), numpy_dtype(dtype))
    try:
        return np.full(shape, flat[0]) if len(flat) == 1 else flat.reshape(shape).copy()
    except ValueError as error:
        raise InvalidError(f"{what}: {error}") from None


def _nesting(values: str, what: str) -> tuple[int, ...]:
    """The shape that the brackets give, with the whole text as the outermost list."""
    open_lists: list[list[tuple[int, ...]]] = [[]]  # The shapes of each list's items so far.

    def close() -> tuple[int, ...]:
        items = open_lists.pop()
        if len(set(items)) > 1:
            raise InvalidError(f"{what}: the lists in brackets differ in length or depth")
        return (len(items), *items[0]) if items else (0,)

    for token in re.findall(rf"\[|\]|{_WORD}", values):
        if token == "[":
            open_lists.append([])
        elif token != "]":
            open_lists[-1].append(())
        elif len(open_lists) == 1:
            raise InvalidError(f"{what}: a ']' closes nothing")
        else:
            shape = close()
            open_lists[-1].append(shape)
    if len(open_lists) > 1:
        raise InvalidError(f"{what}: a '[' is never closed")
    return close()


def _without_leading_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    while shape[:1] == (1,):
        shape = shape[1:]
    return shape
