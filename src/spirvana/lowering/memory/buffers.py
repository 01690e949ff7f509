"""The memory behind memrefs.

Memory that the host sees is *packed*: it holds bytes as NumPy does, and is reached in *units*,
scalars or vectors of up to 16 bytes. Other memory holds one SPIR-V value for each element.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.enums import enum_names
from spirvana.dialects.spirv.types import (
    ArrayType,
    Decoration,
    PointerType,
    RuntimeArrayType,
    StructType,
    struct,
)
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    F16,
    F32,
    I32,
    UNIT,
    Attribute,
    EnumAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Operation,
    TensorType,
    Type,
    TypeAttr,
    Value,
    VectorType,
    byte_size,
    element_type,
    integer_attr,
)
from spirvana.lowering.memory import addresses, layouts

if TYPE_CHECKING:
    from spirvana.lowering.memory.addresses import Index
    from spirvana.lowering.memory.emitter import MemoryEmitter

WIDEST_ACCESS = 16
WORD = 4
PACKED_CLASSES = frozenset(
    {"StorageBuffer", "Uniform", "PushConstant", "PhysicalStorageBuffer"}
    | {"CrossWorkgroup", "UniformConstant", "Generic"}
)

# The memory spaces that MLIR numbers, for Vulkan and for OpenCL.
_COMMON_SPACES = {1: "Generic", 3: "Workgroup", 5: "Private", 6: "Function"}
_VULKAN_SPACES = _COMMON_SPACES | {
    0: "StorageBuffer",
    4: "Uniform",
    7: "PushConstant",
    8: "UniformConstant",
    9: "Input",
    10: "Output",
    11: "PhysicalStorageBuffer",
    12: "Image",
}
_OPENCL_SPACES = _COMMON_SPACES | {0: "CrossWorkgroup", 4: "UniformConstant", 7: "Image"}
_GPU_SPACES = {"global": 0, "workgroup": 3, "private": 6}
# By size: the capability, and the extension or the version that brings it.
_NARROW_STORAGE = {
    1: ("StorageBuffer8BitAccess", "SPV_KHR_8bit_storage", (1, 5)),
    2: ("StorageBuffer16BitAccess", "SPV_KHR_16bit_storage", (1, 3)),
}
_LEAST_UNIFORM_RANGE = 16384


def storage_class(space: Attribute | None, opencl: bool) -> str:
    number = 0 if space is None else space.value if isinstance(space, IntegerAttr) else -1
    if isinstance(space, EnumAttr):
        if space.name == "spirv.storage_class":
            return enum_names(space)[0]
        number = _GPU_SPACES.get(space.value, -1)
    found = (_OPENCL_SPACES if opencl else _VULKAN_SPACES).get(number)
    if found is None:
        raise UnsupportedError(f"the memory space {space} has no SPIR-V storage class")
    return found


def stored_size(ctx: MemoryEmitter, type_: Type) -> int:
    """The bytes of a scalar, complex number or vector in packed memory."""
    if isinstance(type_, MemRefType | TensorType):
        raise UnsupportedError(f"{type_} cannot be stored in a buffer or passed by value")
    components = type_.count if isinstance(type_, VectorType) else 1
    return components * ctx.numbers.storage_width(element_type(type_)) // 8


def unit_size(unit: Type) -> int:
    """The bytes that a SPIR-V type takes under the rules of std430."""
    if isinstance(unit, VectorType):
        return (unit.count + unit.count % 2) * unit_size(unit.element)
    if isinstance(unit, StructType):
        sizes = [unit_size(member) for member in unit.members]
        return max(sizes) * len(sizes)
    return WORD if unit is IntegerType(1) else byte_size(unit)


def alignment_of(size: int) -> int:
    return min(size & -size, WIDEST_ACCESS)


def choose_unit(ctx: MemoryEmitter, type_: Type, size: int, storage: str = "StorageBuffer") -> Type:
    """The unit for `size` aligned bytes of a source type; a word where the target has none."""
    scalar = element_type(type_)
    if size < WORD:
        narrow = F16 if scalar is F16 and size == 2 and ctx.supports("Float16") else None
        if ctx.is_opencl:
            stored = bool(narrow) or ctx.supports(f"Int{8 * size}")
        else:
            capability, extension, version = _NARROW_STORAGE[size]
            is_known = extension in ctx.target.extensions or ctx.target.version >= version
            stored = storage != "Uniform" and is_known and ctx.supports(capability)
            stored |= storage == "PhysicalStorageBuffer"
        return (narrow or IntegerType(8 * size)) if stored else I32
    component: Type = F32 if scalar is F32 else I32
    is_wide = isinstance(scalar, IntegerType | FloatType) and scalar.width == 64
    if is_wide and size >= 8 and ctx.numbers.is_native(scalar):
        component = ctx.convert_type(scalar)
    components = size // byte_size(component)
    return VectorType((components,), component) if components > 1 else component


def natural_unit(ctx: MemoryEmitter, element: Type, storage: str = "StorageBuffer") -> Type:
    return choose_unit(ctx, element, alignment_of(stored_size(ctx, element)), storage)


def block_type(array: Type, storage: str, read_only: bool = False) -> PointerType:
    members = [[Decoration("NonWritable")]] if read_only else []
    block = struct([array], offsets=[0], member_decorations=members)
    return PointerType(block, storage)


def packed_array(unit: Type, size: int | None) -> Type:
    """Of `size` bytes, where they are known."""
    stride = unit_size(unit)
    if not size:
        return RuntimeArrayType(unit, stride)
    return ArrayType(unit, -(-size // stride), stride)


def packed_size(ctx: MemoryEmitter, type_: MemRefType) -> int | None:
    count = layouts.extent(type_)
    return None if count is None else count * stored_size(ctx, type_.element)


def pointer_type(ctx: MemoryEmitter, type_: MemRefType) -> PointerType:
    """The pointer that stands for a memref in signatures and casts."""
    storage = storage_class(type_.memory_space, ctx.is_opencl)
    if storage not in PACKED_CLASSES:
        unit, count = ctx.convert_type(type_.element), layouts.extent(type_)
        array = RuntimeArrayType(unit) if count is None else ArrayType(unit, max(count, 1))
        return PointerType(unit if ctx.is_opencl and count is None else array, storage)
    unit = natural_unit(ctx, type_.element, storage)
    if ctx.is_opencl:
        return PointerType(unit, storage)
    return block_type(packed_array(unit, packed_size(ctx, type_)), storage)


class KernelBuffer:
    """`unit` is what the memory is an array of; with `any_unit` it can be viewed as any other."""

    def __init__(
        self, ctx: MemoryEmitter, storage: str, unit: Type, any_unit: bool = False
    ) -> None:
        self.storage = storage
        self.unit = unit
        self.any_unit = any_unit
        self.packed = storage in PACKED_CLASSES
        self.components = 1
        self.reads = self.writes = False
        self.number = ctx.barriers.register(self)

    def pointer(self, ctx: MemoryEmitter, unit: Type) -> Value:
        """To the whole memory."""
        raise NotImplementedError

    def address(self, ctx: MemoryEmitter, unit: Type, index: Index) -> Value:
        base, position = self.pointer(ctx, unit), addresses.value(ctx, index)
        pointee = base.type_as(PointerType).pointee
        if pointee is unit:
            return ctx.emit("spirv.InBoundsPtrAccessChain", (base, position), base.type)
        is_block = isinstance(pointee, StructType)
        path = (base, ctx.constant(I32, 0), position) if is_block else (base, position)
        return ctx.emit("spirv.AccessChain", path, PointerType(unit, self.storage))


class PointerBuffer(KernelBuffer):
    """A Function variable, an OpenCL argument, or a pointer from outside the conversion."""

    def __init__(self, ctx: MemoryEmitter, base: Value) -> None:
        type_ = base.type_as(PointerType)
        unit = type_.pointee
        is_raw = ctx.is_opencl and type_.storage_class in PACKED_CLASSES
        if isinstance(unit, StructType) and type_.storage_class in PACKED_CLASSES:
            unit = unit.members[0]
        if isinstance(unit, ArrayType | RuntimeArrayType):
            unit, is_raw = unit.element, False
        super().__init__(ctx, type_.storage_class, unit, is_raw)
        self.base = base

    def pointer(self, ctx: MemoryEmitter, unit: Type) -> Value:
        if unit is self.unit:
            return self.base
        return ctx.emit("spirv.Bitcast", (self.base,), PointerType(unit, self.storage))


class GlobalBuffer(KernelBuffer):
    """A Workgroup variable. It has no views, so for wide accesses it is an array of vectors."""

    def __init__(
        self, ctx: MemoryEmitter, name: str, unit: Type, count: int, components: int = 1
    ) -> None:
        super().__init__(ctx, "Workgroup", unit)
        self.components = components
        array = ArrayType(
            VectorType((components,), unit) if components > 1 else unit, -(-count // components)
        )
        self.size = unit_size(array.element) * array.count
        self.variable = ctx.global_variable(name, PointerType(array, self.storage))

    def pointer(self, ctx: MemoryEmitter, unit: Type) -> Value:
        return ctx.address_of(self.variable)

    def address(self, ctx: MemoryEmitter, unit: Type, index: Index) -> Value:
        if self.components == 1 or unit is not self.unit:
            return super().address(ctx, unit, index)
        return ctx.chain(
            self.pointer(ctx, unit), *_vector_and_component(ctx, index, self.components)
        )


def _vector_and_component(ctx: MemoryEmitter, index: Index, components: int) -> list[Value]:
    path = (
        addresses.shift_down(ctx, index, components),
        addresses.remainder(ctx, index, components),
    )
    return [addresses.value(ctx, step) for step in path]


class BoundBuffer(KernelBuffer):
    """A descriptor. Each unit in which it is reached gets a variable of its own, a *view*."""

    def __init__(
        self, ctx: MemoryEmitter, name: str, type_: MemRefType, storage: str, place: tuple[int, int]
    ) -> None:
        uniform = storage == "Uniform"
        unit = I32 if uniform else natural_unit(ctx, type_.element)
        super().__init__(ctx, storage, unit, not uniform)
        self.name = name
        self.place = place
        self.size = packed_size(ctx, type_)
        if ctx.kernel_has("memref.reinterpret_cast") and not uniform:
            self.size = None  # The kernel may reach all of the allocation, whatever the type says.
        self.aliased = False
        self.views: dict[Type, Operation] = {}
        self._addresses: set[Value] = set()

    def _view(self, ctx: MemoryEmitter, unit: Type) -> Operation:
        if unit not in self.views:
            array = packed_array(unit, self.size if unit is self.unit else None)
            if self.storage == "Uniform":
                # Uniform arrays have strides of 16 bytes, and a fixed length.
                array = packed_array(VectorType((4,), I32), self.size or _LEAST_UNIFORM_RANGE)
            self.views[unit] = ctx.global_variable(
                self.name,
                block_type(array, self.storage),
                descriptor_set=integer_attr(self.place[0], I32),
                binding=integer_attr(self.place[1], I32),
            )
        return self.views[unit]

    def pointer(self, ctx: MemoryEmitter, unit: Type) -> Value:
        address = ctx.address_of(self._view(ctx, unit))
        self._addresses.add(address)
        return address

    def address(self, ctx: MemoryEmitter, unit: Type, index: Index) -> Value:
        if self.storage != "Uniform":
            return super().address(ctx, unit, index)
        path = (ctx.constant(I32, 0), *_vector_and_component(ctx, index, 4))
        return ctx.chain(self.pointer(ctx, unit), *path)

    def finish(self, ctx: MemoryEmitter) -> None:
        """Decorates the views, now that all accesses are known."""
        if not self.views:
            self._view(ctx, self.unit)
        # A driver moves the loads of a buffer that it knows to be constant past any barrier.
        may_change = self.writes or ctx.barriers.orders_reads
        read_only = not may_change and self.storage == "StorageBuffer"
        for variable in self.views.values():
            if read_only:
                variable.attributes["non_writable"] = UNIT
                variable.attributes["type"] = TypeAttr(
                    _read_only(variable.attr("type", TypeAttr).value)
                )
            if self.aliased or (self.writes and len(self.views) > 1):
                variable.attributes["aliased"] = UNIT
            if ctx.barriers.needs_coherent(self):
                variable.attributes["coherent"] = UNIT
        if read_only:
            for address in self._addresses:
                address.type = _read_only(address.type)


def _read_only(pointer: Type) -> PointerType:
    assert isinstance(pointer, PointerType) and isinstance(pointer.pointee, StructType)
    return block_type(pointer.pointee.members[0], pointer.storage_class, read_only=True)
