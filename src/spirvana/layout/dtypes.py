"""The NumPy dtype that puts host data where a shader expects it."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from spirvana import ir
from spirvana.dialects.spirv.types import (
    ArrayType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    StructType,
)
from spirvana.errors import UnsupportedError
from spirvana.layout.rules import NO_MATRIX, MatrixLayout, matrix_layout, matrix_vectors

MemberNames = Mapping[str, Sequence[str]]


def member_names(struct: StructType, known: MemberNames) -> list[str]:
    """The names from the shader where each member has its own, else `m0`, `m1`, …"""
    given = known.get(struct.name or "", ())
    if len(set(filter(None, given))) == len(struct.members):
        return list(given)
    return [f"m{index}" for index in range(len(struct.members))]


def numpy_dtype(type_: ir.Type, length: int = 1, names: MemberNames | None = None) -> np.dtype[Any]:
    """The dtype of a laid-out type. A runtime array gets `length` elements.

    NumPy has no strided subarray, so an element that is shorter than its stride becomes a struct
    with the one field `value`. A matrix is its columns in order, or its rows if it is RowMajor.
    """

    @cache
    def convert(type_: ir.Type, matrices: MatrixLayout) -> np.dtype[Any]:
        if isinstance(type_, StructType):
            formats = [convert(x, matrix_layout(type_, i)) for i, x in enumerate(type_.members)]
            return _struct(member_names(type_, names or {}), formats, type_.offsets)
        if isinstance(type_, ArrayType | RuntimeArrayType):
            count = type_.count if isinstance(type_, ArrayType) else length
            return _strided(convert(type_.element, matrices), count, type_.stride)
        if isinstance(type_, MatrixType):
            vector, count = matrix_vectors(type_, matrices.row_major)
            return _strided(convert(vector, NO_MATRIX), count, matrices.stride)
        if isinstance(type_, ir.VectorType):
            return np.dtype((ir.numpy_dtype(type_.element), type_.shape))
        return np.dtype(np.uint64) if isinstance(type_, PointerType) else ir.numpy_dtype(type_)

    try:
        return convert(type_, NO_MATRIX)
    except (ValueError, TypeError, OverflowError) as error:
        raise UnsupportedError(f"NumPy has no dtype for {type_}: {error}") from None


def _struct(
    names: Sequence[str], formats: Sequence[np.dtype[Any]], offsets: Sequence[int], size: int = 0
) -> np.dtype[Any]:
    ends = (offset + dtype.itemsize for offset, dtype in zip(offsets, formats, strict=True))
    size = size or max(ends, default=0)
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def _strided(element: np.dtype[Any], count: int, stride: int) -> np.dtype[Any]:
    if element.itemsize != stride:
        fields = element.fields or {"value": (element, 0)}
        formats, offsets = ([field[part] for field in fields.values()] for part in (0, 1))
        element = _struct(list(fields), formats, offsets, stride)  # type: ignore[arg-type]
    return np.dtype((element.base, (count, *element.shape)))
