"""What a host must know to run a binary: its entry points and how each takes its arguments."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace

from spirvana import spec
from spirvana.binary.accesses import Accesses, accesses
from spirvana.binary.decoder import decode
from spirvana.binary.evaluation import Evaluation, signed
from spirvana.binary.index import Index
from spirvana.binary.instructions import Instruction
from spirvana.binary.memory import DeclaredLayouts, Field
from spirvana.descriptor_kinds import DescriptorKind
from spirvana.errors import InvalidError, UnsupportedError

__all__ = [
    "DeclaredBinding",
    "DeclaredImage",
    "DeclaredSpecConstant",
    "EntryPoint",
    "Field",
    "Reflection",
    "reflect",
]

_MAX_ENTRY_POINTS = 4096
_MAX_WORK = 20_000_000  # Instructions visited for all entry points together.
_OPAQUE_KINDS = {
    "OpTypeImage": "image",
    "OpTypeSampler": "sampler",
    "OpTypeSampledImage": "sampled_image",
    "OpTypeAccelerationStructureKHR": "acceleration_structure",
}
_SPEC_CONSTANTS = ("OpSpecConstant", "OpSpecConstantTrue", "OpSpecConstantFalse")
_FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}

Size = tuple[int, int, int]
SizeIds = tuple[int | None, int | None, int | None]
# m, n, k and the dtypes of A, B, C and the result.
MatrixShape = tuple[int, int, int, str, str, str, str]


@dataclass(frozen=True)
class DeclaredImage:
    """The operands of an `OpTypeImage`."""

    dtype: str  # Of what a shader reads from it.
    dim: str  # "2D", "Buffer", ...
    arrayed: bool
    multisampled: bool
    is_storage: bool
    format: str  # "Rgba8", "Unknown", ...


@dataclass(frozen=True)
class DeclaredBinding:
    """A descriptor. Variables that alias one (set, binding) are merged."""

    set: int
    binding: int
    name: str
    kind: str  # storage, uniform, image, sampler, sampled_image, acceleration_structure or other.
    count: int  # Of descriptors: 1, an array's length, or 0 for a runtime array.
    size: int  # A buffer's least size in bytes, with its runtime array empty.
    used: bool
    reads: bool
    writes: bool
    image: DeclaredImage | None = None
    is_array: bool = False

    @property
    def descriptor_kind(self) -> DescriptorKind:
        """What Vulkan calls it. Those that Spirvana cannot bind count as storage buffers."""
        image = self.image
        if image is None:
            if self.kind == "sampler":
                return "sampler"
            return "uniform" if self.kind == "uniform" else "storage"
        if image.dim == "Buffer":
            return "storage_texel_buffer" if image.is_storage else "uniform_texel_buffer"
        if self.kind == "sampled_image":
            return "combined_image_sampler"
        return "storage_image" if image.is_storage else "sampled_image"


@dataclass(frozen=True)
class DeclaredSpecConstant:
    id: int
    name: str
    dtype: str
    default: bool | int | float


@dataclass(frozen=True)
class EntryPoint:
    name: str
    model: str  # "GLCompute", "Fragment", ...
    workgroup_size: Size | None
    workgroup_size_ids: SizeIds  # The SpecId that is the size, for each axis that has one.
    bindings: tuple[
        DeclaredBinding, ...
    ]  # All of the module's, in (set, binding) order; see `used`.
    push_constants: tuple[Field, ...]
    push_constant_size: int
    workgroup_memory: int  # In bytes, without padding.
    matrix_shapes: tuple[MatrixShape, ...]
    compares_depth: bool = False


@dataclass(frozen=True)
class Reflection:
    version: spec.Version
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]
    entry_points: tuple[EntryPoint, ...]
    spec_constants: tuple[DeclaredSpecConstant, ...]

    def compute_entry_point(self, name: str) -> EntryPoint:
        for entry_point in self.entry_points:
            if entry_point.name == name and entry_point.model in ("GLCompute", "Kernel"):
                return entry_point
        raise InvalidError(f"the module has no GLCompute entry point '{name}'")


def reflect(data: bytes, specialization: Mapping[int, int] | None = None) -> Reflection:
    """Sizes are those for the given bits of specialization constants, and else their defaults."""
    module = decode(data)
    reflector = _Reflector(Index(module), specialization)
    index = reflector.index
    entries = reflector.find("OpEntryPoint")
    if len(entries) > _MAX_ENTRY_POINTS or len(entries) * len(module.instructions) > _MAX_WORK:
        raise UnsupportedError(
            f"{entries[-1].where()}: {len(entries)} entry points are too many for a module of "
            f"{len(module.instructions)} instructions"
        )
    return Reflection(
        version=index.header.version,
        capabilities=tuple(index.capabilities),
        extensions=tuple(index.extensions),
        entry_points=tuple(map(reflector.entry_point, entries)),
        spec_constants=reflector.spec_constants(),
    )


class _Reflector:
    def __init__(self, index: Index, specialization: Mapping[int, int] | None) -> None:
        self.index = index
        self.evaluation = Evaluation(index, specialization)
        self.memory = DeclaredLayouts(index, self.evaluation)

    def find(self, *names: str) -> list[Instruction]:
        return [instruction for instruction in self.index.globals if instruction.name in names]

    def variables(self, *storage_classes: str) -> list[Instruction]:
        variables = self.find("OpVariable", "OpUntypedVariableKHR")
        return [variable for variable in variables if variable.operands[0] in storage_classes]

    def pointee(self, variable: Instruction) -> Instruction:
        if variable.name == "OpUntypedVariableKHR":
            return self.index[variable.operands[1] if variable.operands[1:] else variable.type or 0]
        pointer = self.index.expect(variable, variable.type or 0, "OpTypePointer")
        return self.index[pointer.operands[1]]

    def spec_id(self, constant: int) -> int | None:
        decoration = self.index.decoration(constant, "SpecId")
        return decoration[0] if decoration else None

    def spec_constants(self) -> tuple[DeclaredSpecConstant, ...]:
        constants: dict[int, DeclaredSpecConstant] = {}
        for definition in self.find(*_SPEC_CONSTANTS):
            number = self.spec_id(definition.result or 0)
            name = self.index.names.get(definition.result or 0, "")
            # glslang declares an id twice when it is both a named constant and a workgroup size.
            if number is not None and (name or number not in constants):
                dtype = self.memory.dtype(self.index[definition.type or 0])
                constants[number] = DeclaredSpecConstant(
                    number, name, dtype, self.default(definition, dtype)
                )
        return tuple(constants[number] for number in sorted(constants))

    def default(self, definition: Instruction, dtype: str) -> bool | int | float:
        if definition.name != "OpSpecConstant":
            return definition.name == "OpSpecConstantTrue"
        scalar = self.index[definition.type or 0]
        if scalar.name == "OpTypeInt":
            bits = self.evaluation.integer(definition, definition.result or 0)
            return signed(bits, scalar.operands[0]) if scalar.operands[1] else bits
        bits = definition.operands[0]
        if dtype == "bf16":
            bits, dtype = bits << 16, "f32"
        if dtype not in _FLOAT_FORMATS:
            raise UnsupportedError(f"{definition.where()}: cannot read a constant of type {dtype}")
        data = (bits % (1 << 64)).to_bytes(8, "little")
        return float(struct.unpack_from(_FLOAT_FORMATS[dtype], data)[0])

    def entry_point(self, entry: Instruction) -> EntryPoint:
        model, function, name = entry.operands[:3]
        self.index.expect(entry, function, "OpFunction")
        usage = accesses(self.index, function)
        size, size_ids = self.workgroup_size(function)
        block = self.push_constant_block(usage)
        shared = [entry for entry in self.variables("Workgroup") if entry.result in usage.used]
        return EntryPoint(
            name=name,
            model=str(model),
            workgroup_size=size,
            workgroup_size_ids=size_ids,
            bindings=self.bindings(usage),
            push_constants=tuple(self.memory.fields(block)) if block else (),
            push_constant_size=self.memory.size(block.result or 0) if block else 0,
            workgroup_memory=self.workgroup_memory([self.pointee(entry) for entry in shared]),
            matrix_shapes=self.matrix_shapes(usage),
            compares_depth=any(
                "Dref" in each.name for body in usage.functions for each in body.instructions()
            ),
        )

    def workgroup_memory(self, types: list[Instruction]) -> int:
        """Workgroup variables that are Blocks alias each other."""
        ids = [definition.result or 0 for definition in types]
        aliased = any(self.index.decoration(type_id, "Block") is not None for type_id in ids)
        sizes = [self.memory.size(type_id) for type_id in ids]
        return max(sizes) if aliased else sum(sizes)

    def push_constant_block(self, usage: Accesses) -> Instruction | None:
        """The block in use, or else the module's only one: a caller expects to pass that too."""
        variables = self.variables("PushConstant")
        if len(variables) > 1:
            variables = [variable for variable in variables if variable.result in usage.used]
        if not variables:
            return None
        return self.index.expect(
            variables[0], self.pointee(variables[0]).result or 0, "OpTypeStruct"
        )

    def workgroup_size(self, function: int) -> tuple[Size | None, SizeIds]:
        """A constant that is the WorkgroupSize built-in overrides the execution mode."""
        for constant in self.find("OpConstantComposite", "OpSpecConstantComposite"):
            if self.index.decoration(constant.result or 0, "BuiltIn") == ("WorkgroupSize",):
                return self.size_of_constants(constant, constant.operands)
        for mode in self.find("OpExecutionMode", "OpExecutionModeId"):
            if mode.operands[:2] == (function, "LocalSize"):
                x, y, z = mode.operands[2:]
                return (x, y, z), (None, None, None)
            if mode.operands[:2] == (function, "LocalSizeId"):
                return self.size_of_constants(mode, mode.operands[2:])
        return None, (None, None, None)

    def size_of_constants(self, user: Instruction, ids: tuple[int, ...]) -> tuple[Size, SizeIds]:
        if len(ids) != 3:
            raise user.invalid(f"a workgroup size has 3 components, not {len(ids)}")
        x, y, z = (self.evaluation.integer(user, constant) for constant in ids)
        return (x, y, z), (self.spec_id(ids[0]), self.spec_id(ids[1]), self.spec_id(ids[2]))

    def bindings(self, usage: Accesses) -> tuple[DeclaredBinding, ...]:
        merged: dict[tuple[int, int], DeclaredBinding] = {}
        for variable in self.variables("StorageBuffer", "Uniform", "UniformConstant"):
            new = self.binding(variable, usage)
            if new is None:
                continue
            old = merged.get((new.set, new.binding))
            if old is not None and old.used and new.used:
                reads, writes = old.reads or new.reads, old.writes or new.writes
                new = replace(old, size=max(old.size, new.size), reads=reads, writes=writes)
            if old is None or new.used:
                merged[new.set, new.binding] = new
        return tuple(merged[key] for key in sorted(merged))

    def binding(self, variable: Instruction, usage: Accesses) -> DeclaredBinding | None:
        index, result = self.index, variable.result or 0
        descriptor_set = index.decoration(result, "DescriptorSet")
        number = index.decoration(result, "Binding")
        if descriptor_set is None or number is None:
            if variable.operands[0] != "UniformConstant" and result in usage.used:
                raise variable.invalid("a buffer needs DescriptorSet and Binding decorations")
            return None
        element, count = self.pointee(variable), 1
        while element.name in ("OpTypeArray", "OpTypeRuntimeArray"):
            is_sized = element.name == "OpTypeArray"
            count *= self.evaluation.integer(element, element.operands[1]) if is_sized else 0
            element = index[element.operands[0]]
        block = element.result or 0
        if variable.operands[0] == "UniformConstant":
            kind = _OPAQUE_KINDS.get(element.name, "other")
        elif variable.operands[0] == "Uniform" and index.decoration(block, "BufferBlock") is None:
            kind = "uniform"
        else:
            kind = "storage"
        used = result in usage.used
        # Loading an image only gives its handle, so its declaration must say what happens to it.
        image = self.image_type(element)
        may_write = (
            image is not None
            and image.is_storage
            and index.decoration(result, "NonWritable") is None
        )
        return DeclaredBinding(
            set=descriptor_set[0],
            binding=number[0],
            name=index.names.get(result) or index.names.get(block, ""),
            kind=kind,
            count=count,
            size=self.memory.size(block),
            used=used,
            reads=result in usage.read,
            writes=result in usage.written or (used and may_write),
            image=image,
            is_array=element is not self.pointee(variable),
        )

    def image_type(self, definition: Instruction) -> DeclaredImage | None:
        if definition.name == "OpTypeSampledImage":
            definition = self.index[definition.operands[0]]
        if definition.name != "OpTypeImage":
            return None
        scalar, dim, _, arrayed, multisampled, sampled, format = definition.operands[:7]
        is_void = self.index[scalar].name == "OpTypeVoid"
        dtype = "f32" if is_void else self.memory.dtype(self.index[scalar])
        return DeclaredImage(
            dtype, str(dim), bool(arrayed), bool(multisampled), sampled != 1, str(format)
        )

    def matrix_shapes(self, usage: Accesses) -> tuple[MatrixShape, ...]:
        products = (
            instruction
            for function in usage.functions
            for instruction in function.instructions()
            if instruction.name == "OpCooperativeMatrixMulAddKHR"
        )
        return tuple(sorted(set(map(self.matrix_shape, products))))

    def matrix_shape(self, product: Instruction) -> MatrixShape:
        index = self.index
        types = [index[value].type for value in product.operands[:3]] + [product.type]
        matrices = [
            index.expect(product, type_id or product.operands[0], "OpTypeCooperativeMatrixKHR")
            for type_id in types
        ]
        m, k = (self.evaluation.integer(product, size) for size in matrices[0].operands[2:4])
        n = self.evaluation.integer(product, matrices[1].operands[3])
        dtypes = [self.memory.dtype(index[matrix.operands[0]]) for matrix in matrices]
        # It is the product that makes integers signed, not their type.
        flags = product.operands[3] if product.operands[3:] else ()
        for position, name in enumerate(("A", "B", "C", "Result")):
            if "f" not in dtypes[position]:
                sign = "s" if f"Matrix{name}SignedComponentsKHR" in flags else "u"
                dtypes[position] = sign + dtypes[position].removeprefix("u")
        a, b, c, result = dtypes
        return m, n, k, a, b, c, result
