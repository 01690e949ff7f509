"""A kernel's buffers: descriptors under Vulkan, and pointer parameters under OpenCL."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.common.functions import argument_attributes, signature
from spirvana.dialects.spirv.attributes import InterfaceVarAbiAttr
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    I32,
    UNIT,
    Block,
    MemRefType,
    Operation,
    Value,
    integer_attr,
)
from spirvana.lowering.entry.abi import ArgumentBinding, BindingRole
from spirvana.lowering.memory import buffers
from spirvana.lowering.memory.buffers import BoundBuffer, KernelBuffer, PointerBuffer

if TYPE_CHECKING:
    from spirvana.lowering.memory.emitter import MemoryEmitter


class Bindings:
    def __init__(self, ctx: MemoryEmitter, kernel: Operation, entry: Block) -> None:
        self.ctx = ctx
        self.kernel = kernel
        self.entry = entry
        self.bound: list[tuple[ArgumentBinding, KernelBuffer]] = []
        self.messages: list[str] = []
        """Of the kernel's assertions."""
        self.extra_parameters: list[Value] = []
        """OpenCL's pointers that stand for no argument."""
        self._globals: dict[str, KernelBuffer] = {}
        self._status: KernelBuffer | None = None
        self._spill: ArgumentBinding | None = None
        self._taken: set[tuple[int, int]] = set()
        self.places = self._choose_places()
        """For each argument, the set and binding that the source gives it, if any."""

    def _choose_places(self) -> list[InterfaceVarAbiAttr | None]:
        places: list[InterfaceVarAbiAttr | None] = []
        for position in range(len(signature(self.kernel).inputs)):
            place = argument_attributes(self.kernel, position).get("spirv.interface_var_abi")
            places.append(place if isinstance(place, InterfaceVarAbiAttr) else None)
        given = [(p.descriptor_set, p.binding) for p in places if p]
        self._taken.update(given)
        if len(self._taken) < len(given):
            raise self.kernel.invalid("gives two arguments the same descriptor set and binding")
        return places

    def free_place(self, binding: int) -> tuple[int, int]:
        while (0, binding) in self._taken:
            binding += 1
        self._taken.add((0, binding))
        return 0, binding

    def bind(
        self, name: str, type_: MemRefType, role: BindingRole, argument: int | None = None
    ) -> KernelBuffer:
        ctx, given = self.ctx, None if argument is None else self.places[argument]
        storage = buffers.storage_class(type_.memory_space, ctx.is_opencl)
        if given and given.storage_class:
            storage = given.storage_class
        if storage in ("Generic", "CrossWorkgroup"):
            storage = "StorageBuffer"  # Other back ends call device memory so, or number it 1.
        if given:
            place = (given.descriptor_set, given.binding)
        else:
            place = self.free_place(len(self.places) if argument is None else argument)
        buffer: KernelBuffer
        if ctx.is_opencl:
            pointer = self.entry.add_argument(buffers.pointer_type(ctx, type_))
            if argument is None:
                self.extra_parameters.append(pointer)
            buffer = PointerBuffer(ctx, pointer)
        elif storage in ("StorageBuffer", "Uniform"):
            buffer = BoundBuffer(ctx, name, type_, storage, place)
        else:
            raise UnsupportedError(f"a host cannot bind {type_}, which is in {storage} memory")
        symbol = name if role == "global" else None
        binding = ArgumentBinding(*place, False, False, "storage", role, argument, symbol)
        if storage == "Uniform":
            binding = binding.replace(kind="uniform")
        self.bound.append((binding, buffer))
        return buffer

    def bind_global(self, name: str, type_: MemRefType) -> KernelBuffer:
        if name not in self._globals:
            self._globals[name] = self.bind(name, type_, "global")
        return self._globals[name]

    def add_message(self, message: str) -> tuple[KernelBuffer, int]:
        """The status buffer, and the number that stands for `message` in it."""
        if self._status is None:
            self._status = self.bind("status", MemRefType((1,), I32), "status")
            self._status.reads = self._status.writes = True
        self.messages.append(message)
        return self._status, len(self.messages)

    def bind_spill(self, variable: Operation) -> None:
        """Binds the block of the scalars that the push constants have no room for."""
        set_, binding = self.free_place(len(self.places))
        self._spill = ArgumentBinding(set_, binding, reads=True, writes=False, role="spill")
        variable.attributes["descriptor_set"] = integer_attr(set_, I32)
        variable.attributes["binding"] = integer_attr(binding, I32)
        variable.attributes["non_writable"] = UNIT

    def finish(self) -> tuple[ArgumentBinding, ...]:
        bindings = []
        for binding, buffer in self.bound:
            if isinstance(buffer, BoundBuffer):
                buffer.finish(self.ctx)
            bindings.append(binding.replace(reads=buffer.reads, writes=buffer.writes))
        if self._spill:
            bindings.append(self._spill)
        return tuple(bindings)
