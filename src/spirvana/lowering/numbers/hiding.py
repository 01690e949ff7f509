"""Keeps a driver's optimizer from seeing where an integer came from.

NVIDIA's compiler (580) rewrites some runs of instructions wrongly, and finds those runs in many
spellings. An `or` with a zero that it cannot know parts a run, however it was spelled.
docs/accuracy.md lists the faults.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects.spirv.types import PointerType

if TYPE_CHECKING:
    from spirvana.lowering.numbers.registers import Registers


def can_hide(registers: Registers) -> bool:
    """Only a Vulkan kernel has the input that the zero is made of."""
    return registers.context.interface is not None and not registers.is_opencl


def hide(registers: Registers, value: ir.Value) -> ir.Value:
    if not can_hide(registers):
        return value
    zero, op = unknown_zero(registers, value.type), value.op
    if op is not None and op.name == "spirv.BitwiseOr" and op.operands[1] is zero:
        return value
    return registers.emit("BitwiseOr", [value, zero], value.type)


def disguise(registers: Registers, value: ir.Value) -> ir.Value:
    """A copy that the driver cannot match with `value`, even if that is hidden already."""
    if not can_hide(registers):
        return value
    return registers.emit("BitwiseXor", [value, unknown_zero(registers, value.type)], value.type)


def unknown_zero(registers: Registers, type: ir.Type) -> ir.Value:
    context = registers.context

    def build() -> ir.Value:
        if isinstance(type, ir.VectorType):
            return registers.vector([unknown_zero(registers, type.element)] * type.count)
        if type is not ir.I32:
            # Extending with zeros would give the upper bits away.
            return registers.emit("SConvert", [unknown_zero(registers, ir.I32)], type)
        # A running kernel has at least one workgroup, so the leading bit of their count is 1.
        count = context.extract(context.builtin("NumWorkgroups", ir.VectorType((3,), type)), 0)
        place = registers.emit("GL.FindUMsb", [count], type)
        one = registers.emit("ShiftRightLogical", [count, place], type)
        return registers.emit("ISub", [one, context.constant(type, 1)], type)

    return context.once(("unknown zero", type), build)


def is_loaded(value: ir.Value) -> bool:
    """Whether all of `value` comes straight from memory, which hides its past from the driver."""
    pending, seen = [value], set()
    while pending:
        op = pending.pop().op
        if op is None:
            return False
        if op.name == "spirv.Load":
            # The load of a scalar argument gets its pointer only when the kernel is finished.
            storages = {pointer.type_as(PointerType).storage_class for pointer in op.operands}
            if storages & {"Function", "Private"}:
                return False
        elif op.name not in ("spirv.Bitcast", "spirv.CompositeExtract", "spirv.CompositeConstruct"):
            return False
        elif op not in seen:
            seen.add(op)
            pending += op.operands
    return True
