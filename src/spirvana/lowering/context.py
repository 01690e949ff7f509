"""What a conversion pattern is given: an emitter, and what each source value has become.

The conversion walks the source once, in order, and never changes it. Each source value maps to one
SPIR-V value, but a memref maps to a `MemRefView`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from spirvana.errors import UnsupportedError
from spirvana.ir import Block, LocatedError, Operation, Region, Type, Value
from spirvana.ir.limits import MAX_NESTING
from spirvana.lowering.memory import pointers
from spirvana.lowering.memory.emitter import MemoryEmitter
from spirvana.lowering.memory.layouts import is_memref
from spirvana.lowering.memory.views import MemRefView

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from spirvana.lowering.analysis.usage import Usage
    from spirvana.lowering.emitter import FunctionScope
    from spirvana.lowering.entry.interface import Interface
    from spirvana.lowering.memory.buffers import GlobalBuffer, KernelBuffer
    from spirvana.lowering.numbers.components import Components
    from spirvana.target import Target

CAST = "builtin.unrealized_conversion_cast"

Lowered = Value | MemRefView
ConversionPattern = Callable[["LoweringContext", Operation], None]
"""Emits what an op becomes, and maps its results."""


class LoweringContext(MemoryEmitter, ABC):
    """The state of one module's conversion. A `Converter` adds the choice of patterns."""

    def __init__(
        self, module: Operation, target: Target, index_width: int, usage: Usage | None = None
    ) -> None:
        super().__init__(module, target, index_width, usage)
        self.interface: Interface | None = None
        """None when functions are converted apart from any kernel."""
        self.values: dict[Value, Value] = {}
        self.memrefs: dict[Value, MemRefView] = {}
        self._depth = 0

        # For the ops that stay as they are: their counterparts in the output.
        self.copies: dict[Value, Value] = {}
        self.blocks: dict[Block, Block] = {}

        self.calls: list[Operation] = []
        """Those that lead to the op being lowered."""
        self.symbols: dict[Operation, Operation] = {}
        """The functions and globals of the source that the output holds."""
        self.must_inline: dict[Operation, bool] = {}
        self.inlined_ops = 0

        self.reserved: dict[Operation, KernelBuffer] = {}
        """For the allocations that a loop had to know before they were reached."""
        self.globals: dict[tuple[Operation, FunctionScope | None], KernelBuffer] = {}
        """By `memref.global`, and by function unless the workgroup shares the memory."""
        self.dynamic_shared_memory: KernelBuffer | None = None
        self.scratch: dict[tuple[Type, int], GlobalBuffer] = {}
        """The workgroup arrays of collective ops, by element type and length."""

    def materialize(self, values: Sequence[Value], types: Sequence[Type]) -> list[Value]:
        """`values` as `types`, by a cast that a later pass will remove."""
        if [value.type for value in values] == list(types):
            return list(values)
        if self.interface:
            raise UnsupportedError(f"the target holds {types[0]} and {values[0].type} differently")
        if len(types) == 1:
            return [self.emit(CAST, values, types[0])]
        return self.emit_effect(CAST, values, types).results

    def get(self, value: Value) -> Value:
        if value in self.values:
            return self.values[value]
        return self.materialize([self.copies[value]], [self.convert_type(value.type)])[0]

    def set(self, value: Value, lowered: Value) -> None:
        self.values[value] = lowered

    def operands(self, op: Operation) -> list[Value]:
        return [self.get(value) for value in op.operands]

    def chunks(self, value: Value) -> list[Any]:
        """A source number or vector, as the objects of `numbers` that emit arithmetic on it."""
        return self.numbers.split(self.get(value), value.type)

    def scalar(self, value: Value) -> Any:
        return self.chunks(value)[0]

    def define(self, result: Value, chunks: Sequence[Components]) -> None:
        self.values[result] = self.numbers.join(chunks)

    def memref(self, value: Value) -> MemRefView:
        if value in self.memrefs:
            return self.memrefs[value]
        parts = self.materialize([self.copies[value]], pointers.flat_types(self, [value.type]))
        return pointers.rebuild(self, value.type, iter(parts))

    def get_all(self, values: Iterable[Value]) -> list[Lowered]:
        return [self.memref(v) if is_memref(v.type) else self.get(v) for v in values]

    def set_all(self, values: Sequence[Value], lowered: Sequence[Lowered]) -> None:
        for value, form in zip(values, lowered, strict=True):
            if isinstance(form, MemRefView):
                self.memrefs[value] = form
            else:
                self.values[value] = form

    def lower_body(self, region: Region, arguments: Sequence[Lowered] = ()) -> Operation:
        """Lowers a region at the insertion point, but for its terminator, which it returns."""
        if len(region.blocks) != 1:
            raise UnsupportedError("its branches must be made structured first, by lift-cf-to-scf")
        block: Block = region.blocks[0]
        self.set_all(block.arguments, arguments)
        if self._depth == MAX_NESTING:
            raise UnsupportedError(f"regions and calls nest more than {MAX_NESTING} deep")
        location, op = self.location, block.first
        self._depth += 1
        try:
            while op and op.next:
                self.lower(op)
                op = op.next
        finally:
            self._depth -= 1
        self.location = location
        return block.terminator

    def lower_region(self, region: Region, arguments: Sequence[Lowered] = ()) -> list[Lowered]:
        """Lowers a region at the insertion point, and gives what it yields."""
        return self.get_all(self.lower_body(region, arguments).operands)

    def lower(self, op: Operation) -> None:
        self.location = op.location
        try:
            self.convert(op)
        except LocatedError:
            raise
        except UnsupportedError as error:
            raise op.unsupported(f"cannot be lowered: {error}") from None

    @abstractmethod
    def convert(self, op: Operation) -> None:
        """Emits what `op` becomes."""
