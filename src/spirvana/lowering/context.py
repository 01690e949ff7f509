"""The conversion driver: one walk over the source, which it never changes.

Each source value maps to one SPIR-V value, but a memref maps to a descriptor. An op that no pattern
takes is copied, and `borders` joins it to its lowered neighbours.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from spirvana.dialects.spirv import types as spirv_types
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    Block,
    IntegerType,
    LocatedError,
    Operation,
    Region,
    Type,
    Value,
)
from spirvana.ir.limits import MAX_NESTING
from spirvana.lowering.control_flow import StructuredEmitter
from spirvana.lowering.conversion import iter_args, materialization
from spirvana.lowering.memory.barriers import Ordering
from spirvana.lowering.memory.views import MemRef
from spirvana.lowering.numbers import Numbers
from spirvana.lowering.patterns.gpu import matrices
from spirvana.lowering.patterns.table import find_pattern

if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Sequence

    from spirvana.lowering.entry.interface import Interface
    from spirvana.lowering.numbers.lanes import Lanes
    from spirvana.target import Target

Lowered = Value | MemRef


class Context(StructuredEmitter):
    """The state of one module's conversion."""

    def __init__(self, module: Operation, target: Target, index_width: int = 32) -> None:
        super().__init__(module, target)
        self.index_width = index_width
        self.index_type = IntegerType(index_width)
        self.numbers = Numbers(self, index_width)
        self.ordering = Ordering(self)
        self.interface: Interface | None = None
        """None when functions are converted apart from any kernel."""
        self.values: dict[Value, Value] = {}
        self.memrefs: dict[Value, MemRef] = {}
        self.copies: dict[Value, Value] = {}
        """For the results and arguments of copied ops, their like in the output."""
        self.calls: list[Operation] = []
        self.cache: dict[Hashable, Any] = {}
        self._depth = 0
        self._types: dict[Type, Type] = {}

    def convert_type(self, type_: Type) -> Type:
        """For any type but a memref."""
        if type_ not in self._types:
            if type(type_).__module__ == spirv_types.__name__:
                self._types[type_] = type_
            elif matrices.is_matrix(type_):
                self._types[type_] = matrices.convert_type(self, type_)
            else:
                self._types[type_] = self.numbers.convert_type(type_)
        return self._types[type_]

    def get(self, value: Value) -> Value:
        return self.values.get(value) or materialization.lowered_value(self, value)

    def set(self, value: Value, lowered: Value) -> None:
        self.values[value] = lowered

    def operands(self, op: Operation) -> list[Value]:
        return [self.get(value) for value in op.operands]

    def chunks(self, value: Value) -> list[Any]:
        """A source number or vector, as the objects of `numbers` that emit arithmetic on it."""
        return self.numbers.split(self.get(value), value.type)

    def scalar(self, value: Value) -> Any:
        return self.chunks(value)[0]

    def define(self, result: Value, chunks: Sequence[Lanes]) -> None:
        self.values[result] = self.numbers.join(chunks)

    def memref(self, value: Value) -> MemRef:
        return self.memrefs.get(value) or materialization.lowered_memref(self, value)

    def get_all(self, values: Iterable[Value]) -> list[Lowered]:
        return [self.memref(v) if iter_args.is_memref(v.type) else self.get(v) for v in values]

    def set_all(self, values: Sequence[Value], lowered: Sequence[Lowered]) -> None:
        for value, form in zip(values, lowered, strict=True):
            if isinstance(form, MemRef):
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

    def convert(self, op: Operation) -> None:
        pattern = find_pattern(op.name)
        if op.name in iter_args.ANY_TYPE_PATTERNS and iter_args.is_opaque(op.results[0].type):
            pattern = iter_args.ANY_TYPE_PATTERNS[op.name]
        if pattern:
            pattern(self, op)
            # Dead code is the user's to remove: it shows what each op becomes.
            if len(op.results) == 1:
                if not op.results[0].users and op.results[0] in self.values:
                    self.pinned.add(self.values[op.results[0]])
            elif not any(result.users for result in op.results):
                self.pinned.update(self.values[r] for r in op.results if r in self.values)
        elif op.name.startswith("spirv."):
            materialization.copy(self, op)
        else:
            dialect = op.name.partition(".")[0]
            hint = "; run lower-affine first" if dialect == "affine" else ""
            raise UnsupportedError(f"SPIR-V kernels have no such operation{hint}")
