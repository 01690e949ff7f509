"""What types and decorations need of a target."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

from spirvana import ir, spec
from spirvana.dialects.spirv.enums import find_enumerant
from spirvana.dialects.spirv.types import (
    ArrayType,
    CooperativeMatrixType,
    GrammarType,
    ImageType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    SampledImageType,
    StructType,
    TensorArmType,
)

# By storage class, the capability that lets it hold numbers of 8 and of 16 bits.
_NARROW_STORAGE = {
    "StorageBuffer": {8: "StorageBuffer8BitAccess", 16: "StorageBuffer16BitAccess"},
    "PhysicalStorageBuffer": {8: "StorageBuffer8BitAccess", 16: "StorageBuffer16BitAccess"},
    "Uniform": {8: "UniformAndStorageBuffer8BitAccess", 16: "UniformAndStorageBuffer16BitAccess"},
    "PushConstant": {8: "StoragePushConstant8", 16: "StoragePushConstant16"},
    "Input": {16: "StorageInputOutput16"},
    "Output": {16: "StorageInputOutput16"},
}
_NUMBERS = {
    "i8": "Int8",
    "i16": "Int16",
    "i64": "Int64",
    "f16": "Float16",
    "f64": "Float64",
    "bf16": "BFloat16TypeKHR",
    "f8E4M3FN": "Float8EXT",
    "f8E5M2": "Float8EXT",
}
_STORABLE = ("Int8", "Int16", "Float16")
_MATRIX_NUMBERS = {
    "BFloat16TypeKHR": "BFloat16CooperativeMatrixKHR",
    "Float8EXT": "Float8CooperativeMatrixEXT",
}
# By dimension, the capability of a storage image; the grammar lists that of a sampled one.
_STORAGE_IMAGES = {"1D": "Image1D", "Rect": "ImageRect", "Buffer": "ImageBuffer"}
# A block of built-ins may declare these without using them.
_DORMANT_BUILT_INS = ("ClipDistance", "CullDistance")


class Need(NamedTuple):
    """Any one of the capabilities, and also the version or any one of the extensions."""

    what: str
    capabilities: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    version: spec.Version | None = None
    last_version: spec.Version | None = None
    is_optional: bool = False  # Taken only if the target has it.

    @classmethod
    def of(cls, what: str, availability: spec.Availability) -> Self:
        return cls(what, *availability)


def capability(what: str, *options: str) -> Need:
    return Need(what, options)


def enumerant_need(enumerant: spec.Enumerant) -> Need:
    if enumerant.name == "AtomicCounterMemory":
        # Vulkan ignores this bit of glslang's barriers, and forbids its capability.
        return Need(enumerant.name)
    return Need.of(enumerant.name, enumerant.availability)


def _enumerant(kind: str, key: str | int) -> Iterator[Need]:
    if found := find_enumerant(kind, key):
        yield enumerant_need(found)


def decoration_needs(name: str, parameters: Sequence[tuple[str, Any]]) -> Iterator[Need]:
    yield from _enumerant("Decoration", name)
    for kind, value in parameters:
        if isinstance(value, int) and spec.kind(kind).category == "ValueEnum":
            yield from _enumerant(kind, value)


def _number_capability(type_: ir.Type) -> str | None:
    if isinstance(type_, ir.IntegerType):
        return _NUMBERS.get(f"i{type_.width}")
    return _NUMBERS.get(type_.name) if isinstance(type_, ir.FloatType) else None


def _parts(type_: ir.Type) -> Iterable[ir.Type]:
    if isinstance(type_, StructType):
        return type_.members
    if isinstance(type_, MatrixType):
        return (type_.column,)
    if isinstance(type_, ArrayType | RuntimeArrayType | ir.ShapedType):
        return (type_.element,)
    return ()


@lru_cache(maxsize=4096)
def value_needs(type_: ir.Type) -> tuple[Need, ...]:
    """What computing with a type needs, beyond declaring it."""
    name = _number_capability(type_)
    if name in _STORABLE:
        return (capability(str(type_), name),)
    return tuple(dict.fromkeys(need for part in _parts(type_) for need in value_needs(part)))


@lru_cache(maxsize=4096)
def type_needs(type_: ir.Type, storage: str | None = None) -> tuple[Need, ...]:
    """What declaring a type needs: in memory of a storage class, or else as a value."""
    return tuple(dict.fromkeys(_type_needs(type_, storage)))


def _type_needs(type_: ir.Type, storage: str | None) -> Iterator[Need]:
    match type_:
        case ir.IntegerType() | ir.FloatType():
            yield from _number_needs(type_, storage)
        case ir.VectorType() if type_.count > 4:
            yield capability(str(type_), "Vector16")
        case ir.FunctionType():
            for part in (*type_.inputs, *type_.results):
                yield from (*type_needs(part), *value_needs(part))
        case PointerType():
            yield from _enumerant("StorageClass", type_.storage_class)
            # A Uniform pointer may lead into a BufferBlock. Only its variable can tell.
            held_in = "StorageBuffer" if type_.storage_class == "Uniform" else type_.storage_class
            yield from type_needs(type_.pointee, held_in)
        case StructType():
            yield from _struct_needs(type_)
            if storage == "Workgroup" and any(x.name == "Block" for x in type_.decorations):
                yield from _workgroup_block_needs(type_)
            if storage == "Uniform" and any(x.name == "BufferBlock" for x in type_.decorations):
                storage = "StorageBuffer"
        case CooperativeMatrixType():
            yield capability("a cooperative matrix", "CooperativeMatrixKHR")
            yield from value_needs(type_.element)
            if special := _MATRIX_NUMBERS.get(_number_capability(type_.element) or ""):
                yield capability(f"a matrix of {type_.element}", special)
        case ImageType():
            yield from _image_needs(type_)
        case SampledImageType():
            yield from type_needs(type_.image)
        case MatrixType():
            yield capability("a matrix", "Matrix")
        case RuntimeArrayType():
            yield capability("a runtime array", "Shader")
        case TensorArmType():
            yield capability("a tensor", "TensorsARM")
        case GrammarType():
            yield Need.of(type_.opcode, spec.instruction(type_.opcode).availability)
            for operand in type_.operands:
                if isinstance(operand, ir.TypeAttr):
                    yield from (*type_needs(operand.value), *value_needs(operand.value))
    for part in _parts(type_):
        yield from type_needs(part, storage)


def _number_needs(type_: ir.IntegerType | ir.FloatType, storage: str | None) -> Iterator[Need]:
    name = _number_capability(type_)
    access = _NARROW_STORAGE.get(storage or "", {}).get(type_.width)
    if access:
        yield capability(f"{type_} in {storage}", access)
    if name in _STORABLE and storage is None:
        # A value that is only loaded and converted may rely on a storage capability instead.
        others = dict.fromkeys(x[type_.width] for x in _NARROW_STORAGE.values() if type_.width in x)
        yield capability(str(type_), name, *others)
    elif name == "Float16" and not access:
        yield capability(str(type_), name, "Float16Buffer")
    elif name and not (access and name in _STORABLE):
        yield capability(str(type_), name)


def _workgroup_block_needs(type_: ir.Type) -> Iterator[Need]:
    width = type_.width if isinstance(type_, ir.IntegerType | ir.FloatType) else 0
    access = f"{width}BitAccess" if width in (8, 16) else ""
    yield capability("a Block in Workgroup", f"WorkgroupMemoryExplicitLayout{access}KHR")
    for part in _parts(type_):
        yield from _workgroup_block_needs(part)


def _struct_needs(struct: StructType) -> Iterator[Need]:
    of_members = (each for member in struct.member_decorations for each in member)
    for name, value in (*struct.decorations, *of_members):
        yield from _enumerant("Decoration", name)
        key = getattr(value, "value", value)
        if name == "BuiltIn" and isinstance(key, int | str):
            yield from (x for x in _enumerant("BuiltIn", key) if x.what not in _DORMANT_BUILT_INS)


def _image_needs(image: ImageType) -> Iterator[Need]:
    what, is_storage = f"an image of dimension {image.dim}", image.sampled == 2
    yield from (*type_needs(image.sampled_type), *value_needs(image.sampled_type))
    yield from _enumerant("ImageFormat", image.format)
    if image.sampled_type is ir.NONE:
        yield capability(what, "ImageBasic")
    if image.dim in _STORAGE_IMAGES and is_storage:
        yield capability(what, _STORAGE_IMAGES[image.dim])
    elif image.dim != "2D":
        yield from _enumerant("Dim", image.dim)
    if image.dim == "Cube" and image.arrayed:
        yield capability(what, "ImageCubeArray" if is_storage else "SampledCubeArray")
    if is_storage and image.multisampled and image.dim != "SubpassData":
        yield capability(what, "StorageImageMultisample")
        if image.arrayed:
            yield capability(what, "ImageMSArray")
