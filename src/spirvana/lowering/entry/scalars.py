"""A kernel's scalar inputs: push constants under Vulkan, and parameters under OpenCL.

Which sizes and strides a kernel needs is known only when its dead code is gone. So each read is a
`spirv.Load` without a pointer until `finish` has laid out the inputs that are left.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from spirvana.dialects.spirv.types import STRUCT_NAMES, Decoration, PointerType, struct
from spirvana.ir import (
    F32,
    I1,
    I32,
    INDEX,
    ArrayAttr,
    Builder,
    IntegerType,
    Operation,
    StringAttr,
    Type,
    TypeAttr,
    Value,
    VectorType,
    dictionary_attr,
    integer_attr,
)
from spirvana.lowering.emitter import reference
from spirvana.lowering.entry.abi import ArgumentSlot, SlotRole
from spirvana.lowering.memory import buffers
from spirvana.lowering.memory.buffers import WORD

if TYPE_CHECKING:
    from collections.abc import Iterable

    from spirvana.lowering.entry.bindings import Bindings
    from spirvana.lowering.memory.emitter import MemoryEmitter

_GRID_ROLES = ("grid_base", "grid_size")


class _Input:
    """A slot, and the loads that stand for its words until the block has been laid out."""

    def __init__(self, slot: ArgumentSlot, types: Iterable[Type]) -> None:
        self.slot = slot
        self.types = list(types)
        self.loads: list[tuple[int, Value]] = []

    @property
    def size(self) -> int:
        return sum(map(buffers.unit_size, self.types))

    @property
    def member_names(self) -> list[str]:
        slot = self.slot
        if slot.role in _GRID_ROLES:
            return [f"spirvana_{slot.role}_{'xyz'[slot.axis]}"]
        suffixes = {"scalar": f"_{slot.axis}" if slot.axis else "", "offset": "_offset"}
        name = f"arg{slot.argument}{suffixes.get(slot.role, f'_{slot.role}{slot.axis}')}"
        return [name, f"{name}_high"][: len(self.types)]

    @property
    def is_needed(self) -> bool:
        return self.slot.role == "scalar" or any(
            load.op and load.op.block for _, load in self.loads
        )


class ScalarInputs:
    def __init__(self, ctx: MemoryEmitter, kernel: Operation, bindings: Bindings) -> None:
        self.ctx = ctx
        self.kernel = kernel
        self.bindings = bindings
        self._inputs: dict[tuple[SlotRole, int | None, int], _Input] = {}
        self._struct_names: dict[str, ArrayAttr] = {}

    def read(self, role: SlotRole, argument: int | None, axis: int, type_: Type) -> Value:
        ctx, key = self.ctx, (role, argument, axis)
        if key not in self._inputs:
            size = buffers.stored_size(ctx, type_)
            unit = F32 if type_ is F32 else buffers.choose_unit(ctx, type_, max(size, WORD))
            types = [I32] * unit.count if isinstance(unit, VectorType) else [unit]
            slot = ArgumentSlot(0, _slot_dtype(type_, size), role, argument, axis)
            self._inputs[key] = _Input(slot, types)
        entry = self._inputs[key]

        def load() -> Value:
            words = [ctx.emit("spirv.Load", (), word) for word in entry.types]
            entry.loads += enumerate(words)
            return ctx.numbers.unpack(words, type_)

        return ctx.once(key, load)

    def finish(self) -> tuple[ArgumentSlot, ...]:
        """The kernel's own scalars come first, then memrefs' fields, then the grid."""
        inputs = [entry for entry in self._inputs.values() if entry.is_needed]
        inputs.sort(key=lambda entry: (entry.slot.role != "scalar", entry.slot.role in _GRID_ROLES))
        if self.ctx.is_opencl:
            self._pass_as_parameters(inputs)
        else:
            self._pass_in_blocks(inputs)
        return tuple(entry.slot for entry in inputs)

    def _pass_as_parameters(self, inputs: list[_Input]) -> None:
        for entry in inputs:
            parameter = self.bindings.entry.add_argument(entry.types[0])
            for _, load in entry.loads:
                assert load.op
                load.op.replace_with([parameter])
        arguments = self.bindings.entry.arguments
        arguments.sort(key=lambda argument: argument in self.bindings.extra_parameters)
        for position, argument in enumerate(arguments):
            argument.index = position

    def _pass_in_blocks(self, inputs: list[_Input]) -> None:
        # The grid's slots change between the parts of one launch, so they never spill.
        grid = [entry for entry in inputs if entry.slot.role in _GRID_ROLES]
        others = inputs[: len(inputs) - len(grid)]
        room = self.ctx.target.max_push_constant_size - WORD * len(grid)
        offsets = _offsets(others)
        count = sum(at + entry.size <= room for at, entry in zip(offsets, others, strict=True))
        if others[:count] + grid:
            self._lay_out("constants", others[:count] + grid, "PushConstant")
        if others[count:]:
            self.bindings.bind_spill(self._lay_out("spill", others[count:], "StorageBuffer"))

    def _lay_out(self, name: str, inputs: list[_Input], storage: str) -> Operation:
        ctx, spilled = self.ctx, storage != "PushConstant"
        members: list[Type] = []
        offsets: list[int] = []
        loads: list[tuple[int, Value]] = []
        for offset, entry in zip(_offsets(inputs), inputs, strict=True):
            entry.slot = entry.slot.replace(offset=offset, spilled=spilled)
            loads += [(len(members) + word, load) for word, load in entry.loads]
            offsets += [offset + WORD * word for word in range(len(entry.types))]
            members += entry.types
        decorations = [[Decoration("NonWritable")] for _ in members if spilled]
        # A struct's name must be unique in a file that holds many kernels.
        owners = [op.symbol_name for op in (self.kernel.parent, self.kernel) if op]
        identifier = re.sub(r"\W", "_", "_".join(filter(None, [*owners, name])), flags=re.ASCII)
        identifier = f"kernel_{identifier}"
        block = struct(members, offsets=offsets, member_decorations=decorations, name=identifier)
        names = [name, *(member for entry in inputs for member in entry.member_names)]
        self._struct_names[identifier] = ArrayAttr(tuple(map(StringAttr, names)))
        ctx.module.attributes[STRUCT_NAMES] = dictionary_attr(self._struct_names)
        variable = ctx.global_variable(name, PointerType(block, storage))
        for member, load in loads:
            _connect(load, variable, member, storage)
        return variable


def _slot_dtype(type_: Type, size: int) -> str:
    """An integer of an odd width arrives as the one that holds it in memory."""
    if isinstance(type_, IntegerType) and type_ is not I1:
        type_ = type_.replace(width=8 * size)
    return "i64" if type_ is INDEX and size > WORD else str(type_).removeprefix("s")


def _offsets(inputs: list[_Input]) -> list[int]:
    offsets, end = [], 0
    for entry in inputs:
        offsets.append(end + -end % entry.size)
        end = offsets[-1] + entry.size
    return offsets


def _connect(load: Value, variable: Operation, member: int, storage: str) -> None:
    """Gives a load, unless it was dead, the address of its member."""
    assert load.op
    if load.op.block:
        builder = Builder.ahead_of(load.op)
        type_ = variable.attr("type", TypeAttr).value
        block = builder.value("spirv.mlir.addressof", (), type_, variable=reference(variable))
        index = builder.value("spirv.Constant", (), I32, value=integer_attr(member, I32))
        pointer = PointerType(load.type, storage)
        load.op.set_operands([builder.value("spirv.AccessChain", (block, index), pointer)])
