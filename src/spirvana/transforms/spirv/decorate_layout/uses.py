"""Converts composites that are loaded, stored or copied between two layouts."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import starmap

from spirvana import ir, spec
from spirvana.dialects import spirv
from spirvana.dialects.spirv.types import ArrayType, PointerType, element_count, element_type
from spirvana.transforms.spirv.modules import instruction_name

_COPY_LOGICAL = (1, 4)
_FEW_PARTS = 64
_MAX_PARTS = 65532  # What fits in one OpCompositeConstruct.


def convert_accesses(ops: Sequence[ir.Operation], version: spec.Version) -> None:
    converter = _Converter(version)
    handlers = {
        "OpLoad": converter.load,
        "OpStore": converter.store,
        "OpCopyMemory": converter.copy,
    }
    for op in ops:
        if handler := handlers.get(instruction_name(op)):
            handler(op)


def _pointee(pointer: ir.Value) -> ir.Type | None:
    return pointer.type.pointee if isinstance(pointer.type, PointerType) else None


@lru_cache(maxsize=4096)
def _parts_to_move(given: ir.Type, wanted: ir.Type) -> float:
    if given is wanted or isinstance(wanted, PointerType):
        return 0
    count = element_count(wanted)
    if count is None or (isinstance(wanted, ArrayType) and wanted.length):
        return math.inf  # Only known when the shader is specialized or run.
    if isinstance(wanted, ArrayType):
        return count * (1 + _parts_to_move(element_type(given, 0), wanted.element))
    pairs = ((element_type(given, index), element_type(wanted, index)) for index in range(count))
    return count + sum(starmap(_parts_to_move, pairs))


class _Converter:
    def __init__(self, version: spec.Version) -> None:
        self._copies_logically = version >= _COPY_LOGICAL

    def load(self, op: ir.Operation) -> None:
        value, plain, stored = op.result, op.result.type, _pointee(op.operands[0])
        if stored is None or stored is plain:
            return
        value.type = stored
        users = [user for user in value.users if not self._takes_any_layout(user)]
        if users:
            converted = self._convert(op, ir.Builder.after(op), value, plain)
            for user in users:
                user.replace_operand(value, converted)

    @staticmethod
    def _takes_any_layout(user: ir.Operation) -> bool:
        if instruction_name(user) == "OpCompositeExtract":
            return isinstance(ir.element_type(user.result.type), ir.IntegerType | ir.FloatType)
        return instruction_name(user) == "OpStore"

    def store(self, op: ir.Operation) -> None:
        pointer, value, *others = op.operands
        stored = _pointee(pointer) or value.type
        op.set_operands(
            [pointer, self._convert(op, ir.Builder.ahead_of(op), value, stored), *others]
        )

    def copy(self, op: ir.Operation) -> None:
        target, source = op.operands[:2]
        stored, loaded = _pointee(target), _pointee(source)
        if stored is None or loaded is None or stored is loaded:
            return
        builder = ir.Builder.ahead_of(op)
        of_target = {k: v for k, v in op.attributes.items() if not k.startswith("source_")}
        of_source = {
            k.removeprefix("source_"): v for k, v in op.attributes.items() if k not in of_target
        }
        value = spirv.load(builder, source, **(of_source or of_target))
        spirv.store(builder, target, self._convert(op, builder, value, stored), **of_target)
        op.erase()

    def _convert(
        self, op: ir.Operation, builder: ir.Builder, value: ir.Value, wanted: ir.Type
    ) -> ir.Value:
        """Member by member while that is short: it suits every version, and MLIR can read it."""
        parts = _parts_to_move(value.type, wanted)
        if parts > _FEW_PARTS and self._copies_logically:
            return builder.value("spirv.CopyLogical", [value], wanted)
        if parts > _MAX_PARTS:
            raise op.unsupported(
                f"copies {wanted} between layouts, which at this size needs SPIR-V 1.4; "
                "copy it in a loop, or choose a later version"
            )
        return self._rebuild(op, builder, value, wanted)

    def _rebuild(
        self, op: ir.Operation, builder: ir.Builder, value: ir.Value, wanted: ir.Type
    ) -> ir.Value:
        if value.type is wanted:
            return value
        if isinstance(wanted, PointerType):
            raise op.invalid(f"moves {value.type} to {wanted}; give both the same layout rule")
        parts = []
        for index in range(element_count(wanted) or 0):
            part = spirv.composite_extract(builder, value, index)
            parts.append(self._rebuild(op, builder, part, element_type(wanted, index)))
        return spirv.composite_construct(builder, parts, wanted)
