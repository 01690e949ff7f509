"""The emitter that reaches memory: it knows how source types are held, and notes each access."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv import types as spirv_types
from spirvana.ir import Block, IntegerType, Operation, Type, Value
from spirvana.lowering.control_flow import StructuredEmitter
from spirvana.lowering.memory.barriers import Barriers
from spirvana.lowering.numbers.matrix_types import convert_matrix_type, is_matrix
from spirvana.lowering.numbers.values import Numbers

if TYPE_CHECKING:
    from spirvana.lowering.analysis.usage import Usage
    from spirvana.target import Target


class MemoryEmitter(StructuredEmitter):
    """What the modules of `memory` and `entry` need. It knows no source value."""

    def __init__(
        self, module: Operation, target: Target, index_width: int, usage: Usage | None
    ) -> None:
        super().__init__(module, target)
        self.index_width = index_width
        self.index_type = IntegerType(index_width)
        self.usage = usage
        """Of the whole kernel. None when functions are converted apart from any kernel."""
        self.numbers = Numbers(self, index_width)
        self.barriers = Barriers(self, sees_all_accesses=usage is not None)
        self.healthy: Value | None = None
        """Where an invocation cannot return from a failed assertion: whether none has failed."""
        self.address_terms: dict[tuple[Block, str, int | Value, int | Value], Value] = {}
        """Index arithmetic by block, op and operands, which neighbouring accesses share."""
        self.quotients: dict[tuple[Block, Value, int], int | Value] = {}
        """Likewise, what `addresses.shift_down` has given."""
        self._types: dict[Type, Type] = {}

    def kernel_has(self, op_name: str) -> bool:
        return self.usage is not None and op_name in self.usage.names

    def convert_type(self, type_: Type) -> Type:
        """For any type but a memref."""
        if type_ not in self._types:
            if type(type_).__module__ == spirv_types.__name__:
                self._types[type_] = type_
            elif is_matrix(type_):
                self._types[type_] = convert_matrix_type(self, type_)
            else:
                self._types[type_] = self.numbers.convert_type(type_)
        return self._types[type_]
