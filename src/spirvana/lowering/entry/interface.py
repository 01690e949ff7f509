"""A kernel's side of the ABI: what each argument becomes, and the size of the workgroup."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.ir import (
    I1,
    I32,
    INDEX,
    ArrayAttr,
    Block,
    ComplexType,
    MemRefType,
    Operation,
    StringAttr,
    Type,
    TypeAttr,
    Value,
    VectorType,
    integer_attr,
)
from spirvana.lowering.emitter import reference
from spirvana.lowering.entry.abi import ArgumentBinding, ArgumentSlot, SlotRole
from spirvana.lowering.entry.bindings import Bindings
from spirvana.lowering.entry.scalars import ScalarInputs
from spirvana.lowering.memory import access, addresses, buffers, layouts, views
from spirvana.lowering.memory.layouts import is_memref
from spirvana.lowering.memory.views import MemRefView

if TYPE_CHECKING:
    from spirvana.lowering.memory.addresses import Index
    from spirvana.lowering.memory.emitter import MemoryEmitter
    from spirvana.target import MatrixShape


class Interface:
    """The entry function of one kernel, and what its body tells the host about itself."""

    def __init__(
        self,
        ctx: MemoryEmitter,
        kernel: Operation,
        workgroup_size: list[int | None],
        split_axes: list[bool],
        dynamic_memory: int | None,
    ) -> None:
        assert ctx.usage
        self.ctx = ctx
        self.kernel = kernel
        self.workgroup_size = workgroup_size
        """None along an axis whose size is left to a specialization constant."""
        self.split_axes = split_axes
        """For each axis of the grid, whether the host may run a launch in parts along it."""
        self.dynamic_memory = dynamic_memory
        """The most bytes of dynamic workgroup memory that a launch asks for."""
        self.entry = Block()
        self.scope = ctx.scope
        self.bindings = Bindings(ctx, kernel, self.entry)
        self.scalars = ScalarInputs(ctx, kernel, self.bindings)
        self.matrix_shapes: dict[MatrixShape, None] = {}
        self.uses_subgroups = ctx.usage.sees_subgroups
        self._size_constants: list[Operation] = []

    def open(self) -> list[Value | MemRefView]:
        """Starts the entry function, and gives the kernel's arguments."""
        ctx = self.ctx
        self.scope = ctx.scope
        if None in self.workgroup_size and not ctx.is_opencl:
            self._declare_size_constants()
        if ctx.usage and ctx.usage.has("cf.assert") and ctx.usage.has_collective_ops:
            ctx.healthy = ctx.variable(I1, ctx.constant(I1, True))
        arguments = self.kernel.body.arguments[: len(self.bindings.places)]
        return [self._argument(i, value.type) for i, value in enumerate(arguments)]

    def _argument(self, position: int, type_: Type) -> Value | MemRefView:
        ctx, place = self.ctx, self.bindings.places[position]
        if is_memref(type_):
            type_ = layouts.ranked(type_)
            buffer = self.bindings.bind(f"arg{position}", type_, "argument", position)
            return views.describe(
                ctx,
                type_,
                (buffer,),
                lambda field, axis: self.scalars.read(field, position, axis, INDEX),
            )
        if isinstance(type_, MMAMatrixType):
            from spirvana.lowering.memory.matrices import StoredMatrix, load_matrix

            rows = MemRefType(type_.shape, type_.element)
            view = MemRefView(
                (self.bindings.bind(f"arg{position}", rows, "argument", position),), 0, (), ()
            )
            stored = StoredMatrix(view, type_.element, 0, type_.shape[1])
            return load_matrix(ctx, stored, ctx.convert_type(type_))
        if ctx.is_opencl:
            unit = buffers.natural_unit(ctx, type_)
            count = -(-buffers.stored_size(ctx, type_) // buffers.unit_size(unit))
            return ctx.numbers.unpack([self.entry.add_argument(unit) for _ in range(count)], type_)
        if place and place.storage_class != "PushConstant":
            buffer = self.bindings.bind(f"arg{position}", MemRefType((), type_), "scalar", position)
            return access.read(ctx, MemRefView((buffer,), 0, (), ()), 0, type_)
        if isinstance(type_, VectorType):
            components = [
                self.scalars.read("scalar", position, i, type_.element) for i in range(type_.count)
            ]
            return ctx.numbers.from_components(components, type_)
        if isinstance(type_, ComplexType):
            parts = [self.scalars.read("scalar", position, i, type_.element) for i in range(2)]
            pair = VectorType((2,), type_.element)
            words = ctx.numbers.pack(ctx.numbers.from_components(parts, pair), pair, I32)
            return ctx.numbers.unpack(words, type_)
        return self.scalars.read("scalar", position, 0, type_)

    def grid_value(self, role: SlotRole, axis: int) -> Value:
        return addresses.resize(
            self.ctx, self.scalars.read(role, None, axis, I32), self.ctx.index_type
        )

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

    def finish(self) -> tuple[tuple[ArgumentBinding, ...], tuple[ArgumentSlot, ...]]:
        """Completes the entry point, once dead ops are gone and all accesses are known."""
        slots = self.scalars.finish()
        return self.bindings.finish(), slots
