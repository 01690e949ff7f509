"""What must be known of a function and its callees before the first op is lowered."""

from __future__ import annotations

import math

from spirvana.errors import UnsupportedError
from spirvana.ir import (
    IntegerAttr,
    MemRefType,
    Operation,
    SymbolRefAttr,
    Type,
    VectorType,
    byte_size,
    lookup_symbol,
)
from spirvana.lowering.numbers.representation import MAX_ELEMENTS

_ATOMICS = ("memref.atomic_rmw", "memref.generic_atomic_rmw")
_BLOCK_ACCESSES = frozenset(
    {"vector.load", "vector.store", "gpu.subgroup_mma_load_matrix", "gpu.subgroup_mma_store_matrix"}
)
_SUBGROUP_OPS = ("gpu.subgroup_", "gpu.num_subgroups", "gpu.lane_id", "spirv.GroupNonUniform")
_COLLECTIVE_OPS = (
    "gpu.all_reduce",
    "gpu.barrier",
    "gpu.rotate",
    "gpu.shuffle",
    "gpu.subgroup_broadcast",
    "gpu.subgroup_mma",
    "gpu.subgroup_reduce",
    "gpu.warp_execute_on_lane_0",
    "scf.forall",
    "spirv.ControlBarrier",
    "spirv.Group",
    "spirv.KHR.CooperativeMatrix",
)
VIEW_OPS = (
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.extract_strided_metadata",
    "memref.memory_space_cast",
    "memref.reinterpret_cast",
    "memref.reshape",
    "memref.subview",
    "memref.transpose",
    "memref.view",
    "vector.type_cast",
)
"""These give a memref in the memory of their first operand."""


def callee(call: Operation) -> Operation:
    symbol = call.attr("callee", SymbolRefAttr)
    function = lookup_symbol(call, symbol)
    if not (function and function.regions[0].blocks):
        raise UnsupportedError(f"{symbol} has no body")
    return function


def _check_vectors(op: Operation) -> None:
    values = op.results
    if op.regions:
        blocks = (block for region in op.regions for block in region.blocks)
        values = [*values, *(value for block in blocks for value in block.arguments)]
    for value in values:
        if isinstance(value.type, VectorType) and value.type.count > MAX_ELEMENTS:
            raise op.unsupported(
                f"has a {value.type}, past the limit of {MAX_ELEMENTS:,} elements; "
                "use a memref or a tensor"
            )


class Usage:
    """Which ops a function and its callees hold, and how they reach memory."""

    def __init__(self, function: Operation) -> None:
        self.names: set[str] = set()
        self.atomic_elements: set[Type] = set()
        self._aligned_components: dict[Type, int] = {}
        self._matrix_elements: set[Type] = set()
        pending, seen = [function], {function}
        while pending:
            for op in pending.pop().walk():
                self.names.add(op.name)
                _check_vectors(op)
                if op.name in _ATOMICS:
                    self.atomic_elements.add(op.result.type)
                elif op.name in _BLOCK_ACCESSES:
                    self._note_access(op)
                elif op.name in ("func.call", "spirv.FunctionCall"):
                    called = lookup_symbol(op, op.attr("callee", SymbolRefAttr))
                    if called and called not in seen:
                        seen.add(called)
                        pending.append(called)

    def _note_access(self, op: Operation) -> None:
        if op.results:
            memref, vector = op.operands[0].type, op.result.type
        else:
            vector, memref = op.operands[0].type, op.operands[1].type
        if not isinstance(memref, MemRefType) or memref.memory_space is None:
            return
        alignment = op.attributes.get("alignment")
        if "mma" in op.name:
            self._matrix_elements.add(memref.element)
        elif isinstance(alignment, IntegerAttr) and isinstance(vector, VectorType):
            fit = max(alignment.value // byte_size(memref.element), 1)
            components = math.gcd(4, fit, vector.count)
            earlier = self._aligned_components.get(memref.element, 1)
            self._aligned_components[memref.element] = max(earlier, components)

    def shared_components(self, element: Type) -> int:
        """How many elements of workgroup memory the widest aligned access takes, up to four."""
        # A matrix is loaded through a pointer to an array's element, not to a vector's component.
        # An earlier pass's casts expect such a pointer too.
        if element in self._matrix_elements or "builtin.unrealized_conversion_cast" in self.names:
            return 1
        return self._aligned_components.get(element, 1)

    def has(self, *prefixes: str) -> bool:
        return any(name.startswith(prefixes) for name in self.names)

    @property
    def has_collective_ops(self) -> bool:
        """Whether invocations wait for each other, so that none may leave early."""
        return self.has(*_COLLECTIVE_OPS)

    @property
    def sees_subgroups(self) -> bool:
        """Whether anything but a shuffle shows how the device forms subgroups."""
        return self.has(*_SUBGROUP_OPS)
