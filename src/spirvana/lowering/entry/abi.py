"""How a lowered kernel takes its arguments, as plain data."""

from typing import Literal

from spirvana.records import Record
from spirvana.target import MatrixShape

BindingRole = Literal["argument", "scalar", "global", "spill", "status"]
SlotRole = Literal["scalar", "size", "stride", "offset", "grid_base", "grid_size"]


class ArgumentBinding(Record):
    """A buffer descriptor, or under OpenCL a pointer parameter.

    By role it holds: the memref `argument`; the scalar `argument` alone; the `memref.global` named
    `symbol`; the spilled slots; or one word in which a failed assertion leaves its number, from 1.
    """

    set: int
    binding: int
    reads: bool
    writes: bool
    kind: Literal["storage", "uniform"] = "storage"
    role: BindingRole = "argument"
    argument: int | None = None
    symbol: str | None = None


class ArgumentSlot(Record):
    """A scalar at a byte offset of the push constants, or of the spill buffer.

    It has 4 or 8 bytes to itself. `axis` is a memref's dimension, a grid axis, or the component
    of a vector or complex argument. Sizes, strides and offsets count elements.
    """

    offset: int
    dtype: str
    role: SlotRole
    argument: int | None = None
    axis: int = 0
    spilled: bool = False


class KernelAbi(Record):
    """All that a host must know to launch a kernel."""

    entry_point: str
    workgroup_size: tuple[int, int, int]
    workgroup_size_ids: tuple[int | None, int | None, int | None]
    """Per axis, the specialization constant that overrides the size."""
    bindings: tuple[ArgumentBinding, ...]
    slots: tuple[ArgumentSlot, ...]
    messages: tuple[str, ...]
    """Of the kernel's assertions."""
    workgroup_memory: int
    subgroup_size: int | None
    """The size that the code assumes, if any."""
    matrix_shapes: tuple[MatrixShape, ...]
