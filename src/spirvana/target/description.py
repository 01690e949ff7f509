"""What a device allows, as plain data."""

from typing import NamedTuple

from spirvana.records import Record
from spirvana.target.quirks import DEFAULT_QUIRKS


class MatrixShape(NamedTuple):
    """One cooperative matrix product: `result = a (m×k) · b (k×n) + c (m×n)`.

    Element types are spelled as in MLIR: "f16", "bf16", "f32", "si8", "ui32".
    """

    m: int
    n: int
    k: int
    a: str
    b: str
    c: str
    result: str


class Target(Record):
    """The SPIR-V that a device accepts, and its limits. Sizes are in bytes.

    The defaults are what Vulkan promises of every device, but for `max_storage_buffers` and
    `max_registers`.
    """

    name: str
    version: tuple[int, int]
    """Of SPIR-V, not of the client API."""
    capabilities: frozenset[str]
    extensions: frozenset[str] = frozenset()
    subgroup_size: int | None = None
    """None when the device may choose it for each dispatch."""
    max_workgroup_invocations: int = 128
    max_workgroup_size: tuple[int, int, int] = (128, 128, 64)
    max_workgroup_count: tuple[int, int, int] = (65535, 65535, 65535)
    max_workgroup_memory: int = 16384
    max_push_constant_size: int = 128
    max_buffer_size: int = 2**27
    max_storage_buffers: int = 8
    """Vulkan promises 4. WebGPU, which runs on the weakest drivers in use, relies on 8."""
    compute_units: int | None = None
    matrix_shapes: tuple[MatrixShape, ...] = ()
    max_loop_steps: int | None = None
    """Of all one thread's loops together, for a driver that silently stops there."""
    max_registers: int = 128
    """The 32-bit registers that one thread may fill with its values. More spill to memory."""
    emulates_matrices: bool = False
    """Whether the driver makes `matrix_shapes` of ordinary arithmetic, for want of matrix units."""
    buffer_only_atomics: frozenset[str] = frozenset()
    """The atomic capabilities that hold for buffers, but not for workgroup memory."""
    quirks: frozenset[str] = DEFAULT_QUIRKS
    """The faults of drivers to work around, by their names in docs/driver-faults.md."""
    max_allocation_size: int = 2**30
    """Of one array. A kernel binds at most `max_buffer_size` of it at a time."""
    matrix_overhead: int = 1
    """A factor of a matrix product costs a thread this many times its share of registers."""
    has_matrix_fragments: bool = False
    """Whether threads are likely to hold a matrix as on NVIDIA's GPUs. Kernels check it."""

    @property
    def is_opencl(self) -> bool:
        """Whether modules are OpenCL kernels, which take pointers and carry no layout."""
        return "Kernel" in self.capabilities and "Shader" not in self.capabilities
