"""A kernel's side of the ABI: its bindings, its push constants and the size of its workgroup."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from spirvana.dialects.common.functions import argument_attributes, signature
from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.dialects.spirv.attributes import InterfaceVarAbiAttr
from spirvana.dialects.spirv.types import Decoration, PointerType, struct
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    F32,
    I1,
    I32,
    INDEX,
    UNIT,
    ArrayAttr,
    Block,
    Builder,
    ComplexType,
    IntegerType,
    MemRefType,
    Operation,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    Value,
    VectorType,
    dictionary_attr,
    integer_attr,
)
from spirvana.lowering.conversion import iter_args
from spirvana.lowering.entry.abi import Binding, BindingRole, Slot, SlotRole
from spirvana.lowering.memory import access, addresses, buffers, views
from spirvana.lowering.memory.buffers import WORD, BoundBuffer, Buffer, PointerBuffer
from spirvana.lowering.memory.views import MemRef
from spirvana.lowering.patterns.gpu import matrices

if TYPE_CHECKING:
    from collections.abc import Iterable

    from spirvana.lowering.context import Context, Lowered
    from spirvana.lowering.entry.analysis import Survey
    from spirvana.lowering.memory.addresses import Index
    from spirvana.target import MatrixShape

_GRID_ROLES = ("grid_base", "grid_size")


class _Input:
    """A slot, and the loads that stand for its words until the block has been laid out."""

    def __init__(self, slot: Slot, types: Iterable[Type]) -> None:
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


class Interface:
    def __init__(
        self,
        ctx: Context,
        kernel: Operation,
        survey: Survey,
        workgroup_size: list[int | None],
        split_axes: list[bool],
    ) -> None:
        self.ctx = ctx
        self.kernel = kernel
        self.survey = survey
        self.workgroup_size = workgroup_size
        self.split_axes = split_axes
        self.scope = ctx.scope
        self.entry = Block()
        self.healthy: Value | None = None
        """Where an invocation cannot return from a failed assertion: whether none has failed."""
        self.dynamic_memory: int | None = None
        """The most bytes of dynamic workgroup memory that a launch asks for."""
        self.messages: list[str] = []
        self.matrix_shapes: dict[MatrixShape, None] = {}
        self.uses_subgroups = survey.sees_subgroups
        self.bound: list[tuple[Binding, Buffer]] = []
        self._inputs: dict[tuple[SlotRole, int | None, int], _Input] = {}
        self._size_constants: list[Operation] = []
        self._extras: dict[str | None, Buffer] = {}
        self._extra_parameters: list[Value] = []
        self._spill: Binding | None = None
        self._struct_names: dict[str, ArrayAttr] = {}
        self._places = self._choose_places()

    def _choose_places(self) -> list[InterfaceVarAbiAttr | None]:
        places: list[InterfaceVarAbiAttr | None] = []
        for position in range(len(signature(self.kernel).inputs)):
            place = argument_attributes(self.kernel, position).get("spirv.interface_var_abi")
            places.append(place if isinstance(place, InterfaceVarAbiAttr) else None)
        given = [(p.descriptor_set, p.binding) for p in places if p]
        self._taken = set(given)
        if len(self._taken) < len(given):
            raise self.kernel.invalid("gives two arguments the same descriptor set and binding")
        return places

    def _free_place(self, binding: int) -> tuple[int, int]:
        while (0, binding) in self._taken:
            binding += 1
        self._taken.add((0, binding))
        return 0, binding

    def open(self) -> list[Lowered]:
        """Starts the entry function, and gives the kernel's arguments."""
        ctx = self.ctx
        self.scope = ctx.scope
        if None in self.workgroup_size and not ctx.is_opencl:
            self._declare_size_constants()
        if self.survey.has("cf.assert") and self.survey.has_collective_ops:
            self.healthy = ctx.variable(I1, ctx.constant(I1, True))
        arguments = self.kernel.body.arguments[: len(self._places)]
        return [self._argument(i, value.type) for i, value in enumerate(arguments)]

    def _argument(self, position: int, type_: Type) -> Lowered:
        ctx, place = self.ctx, self._places[position]
        if iter_args.is_memref(type_):
            type_ = views.ranked(type_)
            buffer = self._bind(f"arg{position}", type_, "argument", position)
            return views.describe(
                ctx, type_, (buffer,), lambda field, axis: self._input(field, position, axis, INDEX)
            )
        if isinstance(type_, MMAMatrixType):
            rows = MemRefType(type_.shape, type_.element)
            view = MemRef((self._bind(f"arg{position}", rows, "argument", position),), 0, (), ())
            tile = matrices.Tile(view, type_.element, 0, type_.shape[1])
            return matrices.read(ctx, tile, ctx.convert_type(type_))
        if ctx.is_opencl:
            unit = buffers.natural_unit(ctx, type_)
            count = -(-buffers.stored_size(ctx, type_) // buffers.unit_size(unit))
            return ctx.numbers.unpack([self.entry.add_argument(unit) for _ in range(count)], type_)
        if place and place.storage_class != "PushConstant":
            buffer = self._bind(f"arg{position}", MemRefType((), type_), "scalar", position)
            return access.read(ctx, MemRef((buffer,), 0, (), ()), 0, type_)
        if isinstance(type_, VectorType):
            lanes = [self._input("scalar", position, i, type_.element) for i in range(type_.count)]
            return ctx.numbers.from_lanes(lanes, type_)
        if isinstance(type_, ComplexType):
            parts = [self._input("scalar", position, i, type_.element) for i in range(2)]
            pair = VectorType((2,), type_.element)
            words = ctx.numbers.pack(ctx.numbers.from_lanes(parts, pair), pair, I32)
            return ctx.numbers.unpack(words, type_)
        return self._input("scalar", position, 0, type_)

    def _bind(
        self, name: str, type_: MemRefType, role: BindingRole, argument: int | None = None
    ) -> Buffer:
        ctx, given = self.ctx, None if argument is None else self._places[argument]
        storage = buffers.storage_class(type_.memory_space, ctx.is_opencl)
        storage = given.storage_class or storage if given else storage
        if storage in ("Generic", "CrossWorkgroup"):
            storage = "StorageBuffer"  # Other back ends call device memory so, or number it 1.
        if given:
            place = (given.descriptor_set, given.binding)
        else:
            place = self._free_place(len(self._places) if argument is None else argument)
        buffer: Buffer
        if ctx.is_opencl:
            pointer = self.entry.add_argument(buffers.pointer_type(ctx, type_))
            self._extra_parameters += [pointer] if argument is None else []
            buffer = PointerBuffer(ctx, pointer)
        elif storage in ("StorageBuffer", "Uniform"):
            buffer = BoundBuffer(ctx, name, type_, storage, place)
        else:
            raise UnsupportedError(f"a host cannot bind {type_}, which is in {storage} memory")
        symbol = name if role == "global" else None
        binding = Binding(*place, False, False, "storage", role, argument, symbol)
        if storage == "Uniform":
            binding = binding.replace(kind="uniform")
        self.bound.append((binding, buffer))
        return buffer

    def bind_global(self, name: str, type_: MemRefType) -> Buffer:
        if name not in self._extras:
            self._extras[name] = self._bind(name, type_, "global")
        return self._extras[name]

    def add_message(self, message: str) -> tuple[Buffer, int]:
        """The status buffer, and the number that stands for `message` in it."""
        if None not in self._extras:
            status = self._extras[None] = self._bind("status", MemRefType((1,), I32), "status")
            status.reads = status.writes = True
        self.messages.append(message)
        return self._extras[None], len(self.messages)

    def _input(self, role: SlotRole, argument: int | None, axis: int, type_: Type) -> Value:
        ctx, key = self.ctx, (role, argument, axis)
        if key not in self._inputs:
            size = buffers.stored_size(ctx, type_)
            unit = F32 if type_ is F32 else buffers.choose_unit(ctx, type_, max(size, WORD))
            types = [I32] * unit.count if isinstance(unit, VectorType) else [unit]
            slot = Slot(0, _slot_dtype(type_, size), role, argument, axis)
            self._inputs[key] = _Input(slot, types)
        entry = self._inputs[key]

        def load() -> Value:
            words = [ctx.emit("spirv.Load", (), word) for word in entry.types]
            entry.loads += enumerate(words)
            return ctx.numbers.unpack(words, type_)

        return ctx.once(key, load)

    def grid_value(self, role: SlotRole, axis: int) -> Value:
        return addresses.resize(self.ctx, self._input(role, None, axis, I32), self.ctx.index_type)

    def _declare_size_constants(self) -> None:
        for axis, size in enumerate(self.workgroup_size):
            attrs = {
                "default_value": integer_attr(size or 1, I32),
                "spec_id": integer_attr(axis, I32),
            }
            name = f"workgroup_size_{'xyz'[axis]}"
            self._size_constants.append(self.ctx.add_symbol("spirv.SpecConstant", name, {**attrs}))
        self.ctx.add_symbol(
            "spirv.SpecConstantComposite",
            "workgroup_size",
            {
                "type": TypeAttr(VectorType((3,), I32)),
                "constituents": ArrayAttr(tuple(map(reference, self._size_constants))),
                "built_in": StringAttr("WorkgroupSize"),
            },
        )

    def block_dim(self, axis: int) -> Index | None:
        """None where OpenCL's built-in variable has to tell."""
        ctx, size = self.ctx, self.workgroup_size[axis]
        if size is not None or ctx.is_opencl:
            return size
        constant = self._size_constants[axis]
        value = ctx.declare(
            constant, "spirv.mlir.referenceof", I32, {"spec_const": reference(constant)}
        )
        return addresses.resize(ctx, value, ctx.index_type)

    def finish(self) -> tuple[tuple[Binding, ...], tuple[Slot, ...]]:
        """Lays out the inputs that are still in use once dead ops are gone."""
        ctx = self.ctx
        inputs = [entry for entry in self._inputs.values() if entry.is_needed]
        inputs.sort(key=lambda entry: (entry.slot.role != "scalar", entry.slot.role in _GRID_ROLES))
        if ctx.is_opencl:
            self._pass_as_parameters(inputs)
        else:
            self._pass_in_blocks(inputs)
        bindings = []
        for binding, buffer in self.bound:
            if isinstance(buffer, BoundBuffer):
                buffer.finish(ctx)
            bindings.append(binding.replace(reads=buffer.reads, writes=buffer.writes))
        if self._spill:
            bindings.append(self._spill)
        return tuple(bindings), tuple(entry.slot for entry in inputs)

    def _pass_as_parameters(self, inputs: list[_Input]) -> None:
        for entry in inputs:
            parameter = self.entry.add_argument(entry.types[0])
            for _, load in entry.loads:
                assert load.op
                load.op.replace_with([parameter])
        arguments = self.entry.arguments
        arguments.sort(key=lambda argument: argument in self._extra_parameters)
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
            set_, binding = self._free_place(len(self._places))
            self._spill = Binding(set_, binding, reads=True, writes=False, role="spill")
            variable = self._lay_out("spill", others[count:], "StorageBuffer")
            variable.attributes["descriptor_set"] = integer_attr(set_, I32)
            variable.attributes["binding"] = integer_attr(binding, I32)
            variable.attributes["non_writable"] = UNIT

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
        ctx.module.attributes["spirvana.struct_names"] = dictionary_attr(self._struct_names)
        variable = ctx.global_variable(name, PointerType(block, storage))
        for member, load in loads:
            _connect(load, variable, member, storage)
        return variable


def reference(symbol: Operation) -> SymbolRefAttr:
    return SymbolRefAttr(symbol.attr("sym_name", StringAttr).value)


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
