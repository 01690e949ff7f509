"""Declares types, each once and after its parts."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import Protocol

from spirvana import ir, spec
from spirvana.binary.conventions import FLOAT_ENCODINGS, is_anonymous
from spirvana.binary.encoder import string_words
from spirvana.binary.serializer.buffers import (
    BLOCK_DECORATIONS,
    BlockOf,
    Blocks,
    check_layout,
    is_declared_block,
    types_within,
)
from spirvana.binary.serializer.sections import Sections
from spirvana.dialects.spirv.enums import enum, enum_value
from spirvana.dialects.spirv.types import (
    STRUCT_NAMES,
    ArrayType,
    CooperativeMatrixType,
    Decoration,
    GrammarType,
    ImageType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    SampledImageType,
    StructRef,
    StructType,
    TensorArmType,
)
from spirvana.errors import InvalidError


def _number(kind: str, name: str) -> int:
    return spec.enumerant(kind, name).value


@cache
def _is_recursive(type_: ir.Type) -> bool:
    return any(isinstance(part, StructRef) for part in types_within([type_]))


def _identity(type_: ir.Type) -> Hashable:
    """A recursive type has a spelling for each struct that it starts from; all share this key."""
    match type_:
        case StructType(name=name) if name and _is_recursive(type_):
            return name
        case PointerType():
            return _identity(type_.pointee), type_.storage_class, type_.stride
        case ArrayType():
            return _identity(type_.element), type_.count, type_.length, type_.stride
        case RuntimeArrayType():
            return _identity(type_.element), type_.stride
    return type_


class Values(Protocol):
    """Types may cite values, such as an array's length, though values need types in turn."""

    def symbol(self, name: str) -> int: ...

    def u32(self, value: int) -> int: ...

    def words(self, wanted: Sequence[spec.Operand], given: Sequence[ir.Attribute]) -> list[int]: ...


class TypeWriter:
    def __init__(
        self, out: Sections, blocks: Blocks, module: ir.Operation, is_shader: bool, values: Values
    ) -> None:
        self._out = out
        self._blocks = blocks
        self._is_shader = is_shader
        self._values = values
        self._ids: dict[ir.Type, int] = {}
        self._identities: dict[Hashable, int] = {}
        self._open_structs = 0
        self._promised: list[tuple[int, PointerType]] = []  # Declared forward, yet to be defined.
        self._always_forward: set[Hashable] = set()
        names = module.attributes.get(STRUCT_NAMES)
        self._struct_names = dict(names.entries) if isinstance(names, ir.DictionaryAttr) else {}

    def __getitem__(self, type_: ir.Type) -> int:
        result = self._ids.get(type_)
        if result is None:
            identity = _identity(type_)
            result = self._identities.get(identity) or self._declare(type_)
            self._ids[type_] = self._identities[identity] = result
            while self._promised and not self._open_structs:
                self._keep_promise(*self._promised.pop(0))
        return result

    def declare_forward(self, pointer: ir.Type) -> None:
        """Asks for an OpTypeForwardPointer even where none is needed."""
        self._always_forward.add(_identity(pointer))

    def _declare(self, type_: ir.Type) -> int:
        match type_:
            case PointerType():
                return self._pointer(type_)
            case StructType():
                return self._struct(type_, self._blocks.is_block(type_))
            case BlockOf():
                # MLIR takes two structs of one name for the same.
                return self._struct(type_.struct, True, suffix=".block")
            case ArrayType():
                element = self[type_.element]
                length = self._size(type_.count, type_.length)
                return self._strided("OpTypeArray", [element, length], type_.stride)
            case RuntimeArrayType():
                return self._strided("OpTypeRuntimeArray", [self[type_.element]], type_.stride)
        name, operands = self._plain(type_)
        return self._out.shared(name, None, operands)

    def _plain(self, type_: ir.Type) -> tuple[str, list[int]]:
        match type_:
            case ir.NoneType():
                return "OpTypeVoid", []
            case ir.IntegerType(width=1):
                return "OpTypeBool", []
            case ir.IntegerType():
                return "OpTypeInt", [type_.width, int(type_.signedness == "s")]
            case ir.FloatType(name="f16" | "f32" | "f64"):
                return "OpTypeFloat", [type_.width]
            case ir.FloatType(name=name) if name in FLOAT_ENCODINGS:
                return "OpTypeFloat", [type_.width, _number("FPEncoding", FLOAT_ENCODINGS[name])]
            case ir.VectorType(shape=(count,), scalable=()) if count > 1:
                return "OpTypeVector", [self[type_.element], count]
            case ir.FunctionType() if len(type_.results) <= 1:
                parts = (*(type_.results or [ir.NONE]), *type_.inputs)
                return "OpTypeFunction", [self[part] for part in parts]
            case MatrixType():
                return "OpTypeMatrix", [self[type_.column], type_.count]
            case CooperativeMatrixType():
                return "OpTypeCooperativeMatrixKHR", self._cooperative_matrix(type_)
            case ImageType():
                return "OpTypeImage", self._image(type_)
            case SampledImageType():
                return "OpTypeSampledImage", [self[type_.image]]
            case TensorArmType():
                return "OpTypeTensorARM", self._tensor(type_)
            case GrammarType():
                entry = spec.instruction(type_.opcode)
                return entry.name, self._values.words(entry.operands, type_.operands)
        raise InvalidError(f"uses the type {type_}, which SPIR-V does not have")

    def _size(self, count: int, symbol: str | None) -> int:
        if symbol is not None:
            return self._values.symbol(symbol)
        return self._values.u32(count)

    def _strided(self, name: str, operands: list[int], stride: int) -> int:
        result, is_new = self._out.pooled(name, None, operands, stride)
        if is_new and stride:
            self._out.decorate(result, "ArrayStride", [stride])
        return result

    def _pointer(self, pointer: PointerType) -> int:
        if self._is_shader:
            check_layout(pointer)
        storage_class = _number("StorageClass", pointer.storage_class)
        identity = _identity(pointer)
        must_wait = self._open_structs and _is_recursive(pointer)
        if must_wait or identity in self._always_forward:
            result = self._out.new_id()
            self._out.add("OpTypeForwardPointer", [result, storage_class])
            if must_wait:
                self._promised.append((result, pointer))
            else:
                self._identities[identity] = result
                self._keep_promise(result, pointer)
            return result
        operands = [storage_class, self[pointer.pointee]]
        # A member of the pointee may have been this very pointer.
        declared = self._identities.get(identity)
        return declared or self._strided("OpTypePointer", operands, pointer.stride)

    def _keep_promise(self, result: int, pointer: PointerType) -> None:
        # Other promises wait, so that a long ring of structs is no deep recursion.
        waiting, self._promised = self._promised, []
        storage_class = _number("StorageClass", pointer.storage_class)
        self._out.add("OpTypePointer", [result, storage_class, self[pointer.pointee]])
        self._promised += waiting
        if pointer.stride:
            self._out.decorate(result, "ArrayStride", [pointer.stride])

    def _struct(self, struct: StructType, is_block: bool, suffix: str = "") -> int:
        self._open_structs += 1
        members = [self[struct.member(position)] for position in range(len(struct.members))]
        self._open_structs -= 1
        result = self._out.new_id()
        self._out.add("OpTypeStruct", [result, *members])
        if is_block and not is_declared_block(struct):
            self._out.decorate(result, "Block")
        kept = (d for d in struct.decorations if is_block or d.name not in BLOCK_DECORATIONS)
        self._decorate(result, kept)
        for position in range(len(members)):
            if struct.offsets:
                self._out.decorate(result, "Offset", [struct.offsets[position]], position)
            self._decorate(result, struct.decorations_of(position), position)
        if struct.name:
            self._name_struct(result, struct.name, len(members), suffix)
        return result

    def _decorate(
        self, struct: int, decorations: Iterable[Decoration], member: int | None = None
    ) -> None:
        for decoration in decorations:
            value = decoration.value
            value = ir.integer_attr(value) if isinstance(value, int) else value
            values = value.values if isinstance(value, ir.ArrayAttr) else filter(None, [value])
            parameters = spec.enumerant("Decoration", decoration.name).parameters
            words = self._values.words(parameters, list(values))
            self._out.decorate(struct, decoration.name, words, member)

    def _name_struct(self, result: int, identifier: str, members: int, suffix: str) -> None:
        names = self._struct_names.get(identifier)
        if not isinstance(names, ir.ArrayAttr):
            if not is_anonymous(identifier):
                self._out.name(result, identifier + suffix)
            return
        for position, name in enumerate(names.values[: members + 1], start=-1):
            if isinstance(name, ir.StringAttr) and position < 0:
                self._out.name(result, name.value)
            elif isinstance(name, ir.StringAttr):
                self._out.add("OpMemberName", [result, position, *string_words(name.value)])

    def _cooperative_matrix(self, matrix: CooperativeMatrixType) -> list[int]:
        u32 = self._values.u32
        return [
            self[matrix.element],
            u32(_number("Scope", matrix.scope)),
            self._size(matrix.rows, matrix.rows_symbol),
            self._size(matrix.columns, matrix.columns_symbol),
            u32(enum_value(enum("CooperativeMatrixUse", matrix.use))),
        ]

    def _image(self, image: ImageType) -> list[int]:
        return [
            self[image.sampled_type],
            _number("Dim", image.dim),
            image.depth,
            image.arrayed,
            image.multisampled,
            image.sampled,
            _number("ImageFormat", image.format),
            *([_number("AccessQualifier", image.access)] if image.access else []),
        ]

    def _tensor(self, tensor: TensorArmType) -> list[int]:
        u32 = self._values.u32
        operands = [self[tensor.element]]
        if tensor.shape:
            operands.append(u32(len(tensor.shape)))
            if ir.DYNAMIC not in tensor.shape:
                shape = self[ArrayType(ir.I32, len(tensor.shape))]
                sizes = [*map(u32, tensor.shape)]
                operands.append(self._out.shared("OpConstantComposite", shape, sizes))
        return operands
