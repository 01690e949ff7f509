"""Size and scalar expressions, which the host evaluates when a program is called."""

from __future__ import annotations

from typing import Literal, TypeAlias

from spirvana.records import Record

# Bytes per element in device memory. An `index` has 64 bits on the host and 32 in kernels.
ITEM_SIZES = {
    "i1": 1,
    "i8": 1,
    "i16": 2,
    "i32": 4,
    "i64": 8,
    "ui8": 1,
    "ui16": 2,
    "ui32": 4,
    "ui64": 8,
    "index": 4,
    "f16": 2,
    "bf16": 2,
    "f32": 4,
    "f64": 8,
    "complex<f32>": 8,
    "complex<f64>": 16,
}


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
