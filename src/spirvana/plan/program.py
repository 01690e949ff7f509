"""A whole compiled program: its signature, data, kernels and host steps."""

from typing import Any, Literal, TypeAlias

from spirvana.plan.expressions import Expr
from spirvana.plan.kernels import Kernel
from spirvana.plan.steps import Step
from spirvana.records import Record

# The variables that hold the caller's `grid=`.
GRID = ("grid.x", "grid.y", "grid.z")

# Weights stay where they are, as flat read-only bytes: in a framework's memory or a mapped file.
Data: TypeAlias = bytes | memoryview


class Parameter(Record):
    """An argument, bound to the variable `name`. `None` in a shape is a dynamic size.

    A tensor is never changed and a memref is updated in place; both arrive row-major. A raw buffer
    is any array, seen as bytes, and its shape holds the least size. A scalar with a shape is a
    group of scalars, such as a vector among the push constants. Callers may pass it by its `label`.
    """

    name: str
    kind: Literal["tensor", "memref", "scalar", "raw"]
    dtype: str = "ui8"
    shape: tuple[int | None, ...] = ()
    label: str = ""


class Constant(Record):
    """A buffer that is uploaded once. Data of a single element is repeated over the shape.

    `symbol` is the name of the global that it was made from. A constant that is `mutable`, or that
    steps write to, is part of the program's state, and `data` is its initial value.

    A tied weight has `aliases`. One with `axes` is held transposed, as it lay in its model's
    memory: dimension `i` of `shape` is the model's dimension `axes[i]`.
    """

    name: str
    dtype: str
    shape: tuple[int, ...]
    data: Data
    symbol: str = ""
    mutable: bool = False
    aliases: tuple[str, ...] = ()
    axes: tuple[int, ...] = ()

    @property
    def label(self) -> str:
        """What users call it."""
        return self.symbol or self.name

    @property
    def stored_name(self) -> str:
        """Its name in a saved file, where a transposed weight must not pass for the model's."""
        return self.label + (f".permute{self.axes}".replace(" ", "") if self.axes else "")

    def __reduce__(self) -> Any:
        return Constant, tuple(vars(self.replace(data=bytes(self.data))).values())


class BuiltIn(Record):
    """A weight that kernels or shapes were compiled for, and that therefore cannot be swapped."""

    name: str
    shape: tuple[int, ...]
    sha256: str

    @classmethod
    def of(cls, name: str, shape: tuple[int, ...], data: Data, item_size: int) -> "BuiltIn":
        """An element that is repeated throughout counts once, as in a `Constant`."""
        import hashlib

        data = bytes(data)
        is_repeated = data[item_size:] == data[:-item_size]
        return cls(
            name, shape, hashlib.sha256(data[:item_size] if is_repeated else data).hexdigest()
        )


class Result(Record):
    """A returned buffer, or a scalar if the shape is `None`."""

    value: Expr
    dtype: str
    shape: tuple[int | None, ...] | None = None


class Plan(Record):
    """A compiled program. With `takes_grid` it is called with `grid=`, like a bare kernel.

    A plan that `is_shader` launches one entry point of a user's binary. It has a parameter for each
    binding, which the runtime fits to the images and lists that a call gives.
    """

    name: str
    parameters: tuple[Parameter, ...] = ()
    results: tuple[Result, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    steps: tuple[Step, ...] = ()
    constants: tuple[Constant, ...] = ()
    takes_grid: bool = False
    is_shader: bool = False
    built_in: tuple[BuiltIn, ...] = ()
