"""What the host does when a program is called.

Steps share one scope of variables, each a scalar or a buffer. A buffer is a strided view of an
allocation, and an allocation lives until its last use.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

from spirvana.plan.expressions import Expr
from spirvana.records import Record


class Assign(Record):
    """Evaluates all values, then sets all names. A value may name a buffer."""

    names: tuple[str, ...]
    values: tuple[Expr, ...]


class Check(Record):
    """Fails the call unless the condition holds. Each value replaces one `{}` of the message."""

    condition: Expr
    message: str
    values: tuple[Expr, ...] = ()
    kind: Literal["argument", "assert", "index_width"] = "assert"


class Alloc(Record):
    """A row-major buffer with undefined contents.

    A `folded` one is filled from the weights alone, so a runtime may do that once and keep it.
    """

    name: str
    dtype: str
    shape: tuple[Expr, ...]
    folded: bool = False


class View(Record):
    """Another view of the source's allocation, as `memref.reinterpret_cast` makes it.

    The offset counts elements from the allocation's start. Strides default to row-major and the
    dtype to the source's.
    """

    name: str
    source: str
    shape: tuple[Expr, ...]
    strides: tuple[Expr, ...] | None = None
    offset: Expr = 0
    dtype: str | None = None


class Launch(Record):
    """Runs `plan.kernels[kernel]` on a grid of workgroups.

    Buffers and scalars fill, in order, the bindings and slots whose role is `argument`. A binding
    gets a buffer's whole allocation. `specialization` pairs constant ids with values.
    """

    kernel: int
    grid: tuple[Expr, Expr, Expr]
    buffers: tuple[str, ...] = ()
    scalars: tuple[Expr, ...] = ()
    specialization: tuple[tuple[int, Expr], ...] = ()


class Copy(Record):
    """Copies between buffers of one shape and dtype."""

    source: str
    target: str


class Fill(Record):
    """Sets every element of a buffer."""

    buffer: str
    value: Expr


class Load(Record):
    """Reads one element into a scalar variable, after waiting for the device."""

    name: str
    buffer: str
    indices: tuple[Expr, ...]


class Store(Record):
    """Writes one element."""

    buffer: str
    indices: tuple[Expr, ...]
    value: Expr


class PrintBuffer(Record):
    """Prints a buffer as MLIR's `printMemref` functions do."""

    buffer: str


class Print(Record):
    """Prints text, with no newline added. Each value replaces one `{}`."""

    text: str
    values: tuple[Expr, ...] = ()


class For(Record):
    """Runs the body with `name` going from `lower` to below `upper`."""

    name: str
    lower: Expr
    upper: Expr
    step: Expr
    body: tuple[Step, ...]


class While(Record):
    """Runs `before`; while the condition holds, runs `body` and starts over."""

    before: tuple[Step, ...]
    condition: Expr
    body: tuple[Step, ...]


class If(Record):
    """Runs one of two branches."""

    condition: Expr
    then: tuple[Step, ...]
    otherwise: tuple[Step, ...] = ()


Step: TypeAlias = (
    Assign
    | Check
    | Alloc
    | View
    | Launch
    | Copy
    | Fill
    | Load
    | Store
    | PrintBuffer
    | Print
    | For
    | While
    | If
)
