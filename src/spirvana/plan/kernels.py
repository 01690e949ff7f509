"""A SPIR-V binary, how it takes its arguments, and what it needs of a device."""

from typing import Literal

from spirvana.descriptor_kinds import DescriptorKind
from spirvana.plan.descriptors import Image, Sampler
from spirvana.plan.expressions import Expr
from spirvana.records import Record


class Binding(Record):
    """A buffer descriptor.

    The runtime supplies two roles: `spill` holds the slots that are marked as spilled, and `status`
    is one zeroed 32-bit word in which a failed assertion leaves its message's number, from 1.
    """

    set: int
    binding: int
    reads: bool = True
    writes: bool = True
    kind: DescriptorKind = "storage"
    role: Literal["argument", "spill", "status"] = "argument"
    # A call of a shader settles these three. A saved plan has their defaults.
    element: int = 0
    image: Image | None = None
    sampler: Sampler | None = None


class ScalarSlot(Record):
    """A scalar at a byte offset of the push constants, or of the spill buffer.

    `grid_base` is added to the workgroup id along `axis`, and `grid_size` is the whole launch's
    size there. With them the runtime can split a launch that is too large for the device.
    """

    offset: int
    dtype: str
    role: Literal["argument", "grid_base", "grid_size"] = "argument"
    axis: int = 0
    spilled: bool = False


class SpecConstant(Record):
    """A specialization constant that a launch or the caller may set."""

    id: int
    dtype: str
    name: str = ""


class Requirements(Record):
    """What a device must offer. Capabilities and extensions have their SPIR-V names."""

    version: tuple[int, int] = (1, 0)
    capabilities: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    subgroup_size: int | None = None
    workgroup_memory: int = 0
    # Each is m, n, k and the dtypes of A, B, C and the result.
    matrix_shapes: tuple[tuple[int, int, int, str, str, str, str], ...] = ()


class SourceLine(Record):
    """A line of the user's program."""

    file: str
    line: int
    text: str = ""


class Kernel(Record):
    """One compute entry point. Kernels compare by identity, so they are cheap as keys.

    `workgroup_size_ids` names, per axis, the specialization constant that overrides the size.
    `work` estimates one invocation's operations; its variables "0", "1", … are a launch's scalars.
    """

    name: str
    spirv: bytes
    entry_point: str = "main"
    workgroup_size: tuple[int, int, int] = (1, 1, 1)
    bindings: tuple[Binding, ...] = ()
    slots: tuple[ScalarSlot, ...] = ()
    spec_constants: tuple[SpecConstant, ...] = ()
    workgroup_size_ids: tuple[int | None, int | None, int | None] = (None, None, None)
    messages: tuple[str, ...] = ()
    requires: Requirements = Requirements()
    sources: tuple[SourceLine, ...] = ()
    work: Expr = 0
    index_width: int = 32

    __eq__ = object.__eq__
    __hash__ = object.__hash__
