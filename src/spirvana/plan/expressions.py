"""Size and scalar expressions, which the host evaluates when a program is called."""

from __future__ import annotations

from typing import Literal, TypeAlias

from spirvana.records import Record
from spirvana.scalars.dtypes import DTYPES

ITEM_SIZES = {name: dtype.size for name, dtype in DTYPES.items()}
"""The bytes of an element in device memory."""


class Query(Record):
    """A size, a stride or the offset of a buffer, in elements; or one element of a scalar group.

    `allocation` is a number that two buffers share only if they are views of one allocation.
    """

    name: str
    what: Literal["size", "stride", "offset", "element", "allocation"] = "size"
    axis: int = 0


class Apply(Record):
    """An `arith` or `math` op by its MLIR name, such as `addi`, `cmpi.slt` or `sqrt`.

    `operand_dtype` is needed where it differs from the result's: in comparisons and casts.
    """

    op: str
    operands: tuple[Expr, ...]
    dtype: str = "index"
    operand_dtype: str | None = None


# A number stands for itself and a string for the variable of that name.
Expr: TypeAlias = int | float | str | Query | Apply
