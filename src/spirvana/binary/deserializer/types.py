"""Reads type instructions."""

import re
from collections.abc import Iterable
from typing import Any, Protocol

from spirvana import ir, spec
from spirvana.binary import index as binary_index
from spirvana.binary.conventions import FLOAT_ENCODINGS, is_anonymous
from spirvana.binary.deserializer.symbols import Namespace
from spirvana.binary.evaluation import Evaluation
from spirvana.binary.index import MAX_TYPE_DEPTH, MAX_TYPE_SIZE, ids_of, is_type
from spirvana.binary.instructions import Id, Instruction, Name
from spirvana.dialects.spirv.enums import spelling
from spirvana.dialects.spirv.types import (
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
    struct,
)
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.ir.limits import MAX_INTEGER_WIDTH
from spirvana.ir.text.parser import Parser

STRIDED = ("OpTypeArray", "OpTypeRuntimeArray", "OpTypePointer")
_FLOATS = {(width,): f"f{width}" for width in (16, 32, 64)} | {
    (ir.FloatType(name).width, encoding): name for name, encoding in FLOAT_ENCODINGS.items()
}
_EXTENSIBLE = ("OpTypeInt", "OpTypeFloat", "OpTypeVector")
_IMAGE_FLAG_LIMITS = (2, 1, 1, 2)
_MAX_TOTAL_WORK = 5 * MAX_TYPE_SIZE


def is_held_by_type(definition: Instruction, decoration: binary_index.Decoration) -> bool:
    """Whether the dialect's type has a place for the decoration."""
    if definition.name == "OpTypeStruct":
        return not any(type(parameter) is Id for parameter in decoration)
    return definition.name in STRIDED and decoration[0] == "ArrayStride" and decoration[1] > 0


def _check_rules(definition: Instruction, type_: ir.Type) -> None:
    """The dialect states its rules for types in their parser, so the type is read back."""
    if isinstance(type_, ArrayType | RuntimeArrayType | StructType):
        parts = type_.members if isinstance(type_, StructType) else (type_.element,)
        if any(isinstance(part, ir.NoneType | ir.FunctionType) for part in parts):
            raise definition.invalid("a composite cannot hold void or a function")
    elif not isinstance(type_, PointerType | ir.FunctionType):
        try:
            Parser(ir.Source("", str(PointerType(type_, "Function")))).type()
        except ir.InvalidIRError as error:
            # Extensions allow further widths and lengths.
            kind = UnsupportedError if definition.name in _EXTENSIBLE else InvalidError
            raise kind(f"{definition.where()}: {error.message}") from None


class CitedConstants(Protocol):
    """Types may cite constants, such as an array's length, though constants need types in turn."""

    index: binary_index.Index
    evaluation: Evaluation

    def symbol(self, user: Instruction, result: int) -> str: ...

    def integer(self, result: int) -> int | None: ...

    def operands(self, user: Instruction, operands: Iterable[Any]) -> tuple[ir.Attribute, ...]: ...


class TypeReader:
    def __init__(self, globals_: CitedConstants) -> None:
        self._globals = globals_
        self._index = globals_.index
        self._closed: dict[int, ir.Type] = {}
        self._extents: dict[int, tuple[int, int]] = {}  # Depth and size when spelled out.
        self._recursive: set[int] = set()  # Types that hold a StructRef.
        self._open: list[int] = []
        self._work = 0
        self._identifiers: dict[int, str] = {}
        self._namespace = Namespace()
        self._literal_structs: dict[StructType, int] = {}
        self.struct_names: dict[str, ir.Attribute] = {}
        self._name_structs()

    def get(self, user: Instruction, type_id: int) -> ir.Type:
        if type_id not in self._closed:
            outer, self._open = self._open, []
            self._part(user, type_id)
            self._open = outer
        return self._closed[type_id]

    def _part(self, user: Instruction, type_id: int) -> ir.Type:
        """A recursive type is spelled from where it is entered, so its parts are built anew."""
        definition = self._index[type_id]
        if type_id in self._closed and type_id not in self._recursive:
            return self._closed[type_id]
        if not is_type(definition):
            raise user.invalid(f"%{type_id} must be a type, but is an {definition.name}")
        if definition.name == "OpTypeStruct" and type_id in self._open:
            self._recursive.update(self._open)
            self._extents[type_id] = (1, 1)
            return StructRef(self._identifiers[type_id])
        if type_id in self._recursive:
            self._work += len(definition.operands)
        self._open.append(type_id)
        if len(self._open) > MAX_TYPE_DEPTH or self._work > _MAX_TOTAL_WORK:
            raise self._too_large(definition)
        type_ = self._build(definition)
        self._open.pop()
        self._measure(definition)
        _check_rules(definition, type_)
        if not self._open or type_id not in self._recursive:
            self._closed[type_id] = type_
        return type_

    def _measure(self, definition: Instruction) -> None:
        """The index has measured types only up to their forward pointers."""
        extents = [self._extents.get(part, (1, 1)) for part in ids_of(definition)]
        depth = 1 + max((depth for depth, _ in extents), default=0)
        size = 1 + sum(size for _, size in extents)
        if definition.result not in self._recursive:
            self._extents[definition.result or 0] = (depth, size)
        if depth > MAX_TYPE_DEPTH or size > MAX_TYPE_SIZE:
            raise self._too_large(definition)

    @staticmethod
    def _too_large(definition: Instruction) -> UnsupportedError:
        return UnsupportedError(
            f"{definition.where()}: spelled out through its pointers, the type passes the limits "
            f"of {MAX_TYPE_DEPTH} levels or {MAX_TYPE_SIZE} parts"
        )

    def _build(self, definition: Instruction) -> ir.Type:
        def part(position: int) -> ir.Type:
            return self._part(definition, definition.operands[position])

        operands = definition.operands
        match definition.name:
            case "OpTypeVoid":
                return ir.NONE
            case "OpTypeBool":
                return ir.I1
            case "OpTypeInt" if 1 < operands[0] <= MAX_INTEGER_WIDTH and operands[1] <= 1:
                return ir.IntegerType(operands[0], "s" * operands[1])
            case "OpTypeFloat" if operands in _FLOATS:
                return ir.FloatType(_FLOATS[operands])
            case "OpTypeVector" if isinstance(part(0), ir.IntegerType | ir.FloatType):
                return ir.VectorType((operands[1],), part(0))
            case "OpTypeMatrix" if isinstance(column := part(0), ir.VectorType):
                return MatrixType(column, operands[1])
            case "OpTypeArray":
                count, symbol = self._size(definition, operands[1])
                return ArrayType(part(0), count, self._stride(definition), symbol)
            case "OpTypeRuntimeArray":
                return RuntimeArrayType(part(0), self._stride(definition))
            case "OpTypePointer":
                return PointerType(part(1), str(operands[0]), self._stride(definition))
            case "OpTypeStruct":
                return self._struct(definition, [*map(part, range(len(operands)))])
            case "OpTypeFunction":
                result, *inputs = (self.get(definition, operand) for operand in operands)
                return ir.FunctionType(tuple(inputs), () if result is ir.NONE else (result,))
            case "OpTypeImage":
                return self._image(definition, part(0))
            case "OpTypeSampledImage" if isinstance(image := part(0), ImageType):
                return SampledImageType(image)
            case "OpTypeCooperativeMatrixKHR":
                return self._cooperative_matrix(definition, part(0)) or self._opaque(definition)
            case "OpTypeTensorARM":
                return self._tensor(definition, part(0)) or self._opaque(definition)
            case "OpTypeInt" | "OpTypeFloat" | "OpTypeVector":
                raise UnsupportedError(
                    f"{definition.where()}: the dialect has no type for the operands {operands}"
                )
            case "OpTypeMatrix" | "OpTypeSampledImage":
                raise definition.invalid(f"it cannot be made of {part(0)}")
        return self._opaque(definition)

    def _opaque(self, definition: Instruction) -> ir.Type:
        return GrammarType(definition.name, self._globals.operands(definition, definition.operands))

    def _stride(self, definition: Instruction) -> int:
        stride = self._index.decoration(definition.result or 0, "ArrayStride")
        return stride[0] if stride else 0

    def _size(self, user: Instruction, constant: int) -> tuple[int, str | None]:
        """A size, and the symbol of the specialization constant of which it is the default."""
        evaluation = self._globals.evaluation
        if self._index[constant].name.startswith("OpSpecConstant"):
            default = evaluation.get(constant) or 1
            return default if default < 2**31 else 1, self._globals.symbol(user, constant)
        size = evaluation.integer(user, constant)
        if size == 0:
            raise user.invalid(f"its size %{constant} is 0, but must be positive")
        if size >> 32:
            raise UnsupportedError(f"{user.where()}: its size {size} does not fit 32 bits")
        return size, None

    def _image(self, definition: Instruction, sampled_type: ir.Type) -> ir.Type:
        _, dim, depth, arrayed, multisampled, sampled, image_format, *access = definition.operands
        flags = (depth, arrayed, multisampled, sampled)
        if any(flag > limit for flag, limit in zip(flags, _IMAGE_FLAG_LIMITS, strict=True)):
            raise definition.invalid(f"Depth, Arrayed, MS or Sampled is out of range in {flags}")
        qualifier = str(access[0]) if access else None
        return ImageType(sampled_type, str(dim), *flags, str(image_format), qualifier)

    def _cooperative_matrix(self, definition: Instruction, element: ir.Type) -> ir.Type | None:
        _, scope_id, rows_id, columns_id, use_id = definition.operands
        scope = spec.kind("Scope").get(_or_unknown(self._globals.integer(scope_id)))
        use = spec.kind("CooperativeMatrixUse").get(_or_unknown(self._globals.integer(use_id)))
        if scope is None or use is None:
            return None
        rows, rows_symbol = self._size(definition, rows_id)
        columns, columns_symbol = self._size(definition, columns_id)
        use_name = spelling("CooperativeMatrixUse", use.value)
        return CooperativeMatrixType(
            (rows, columns), element, scope.name, use_name, rows_symbol, columns_symbol
        )

    def _tensor(self, definition: Instruction, element: ir.Type) -> ir.Type | None:
        match definition.operands[1:]:
            case ():
                return TensorArmType((), element)
            case (rank_id,) if 0 < (rank := self._globals.integer(rank_id) or 0) <= MAX_TYPE_DEPTH:
                return TensorArmType((ir.DYNAMIC,) * rank, element)
            case (_, shape) if self._index[shape].name == "OpConstantComposite":
                sizes = [self._globals.integer(size) or 0 for size in self._index[shape].operands]
                return TensorArmType(tuple(sizes), element) if sizes and all(sizes) else None
        return None

    def _struct(self, definition: Instruction, members: list[ir.Type]) -> ir.Type:
        index, result = self._index, definition.result or 0
        positions = range(len(members))
        offsets = [index.decoration(result, "Offset", position) for position in positions]
        is_laid_out = all(offsets)
        member_decorations = [
            dict.fromkeys(
                self._decoration(entry)
                for entry in index.member_decorations.get((result, position), ())
                if is_held_by_type(definition, entry) and not (is_laid_out and entry[0] == "Offset")
            )
            for position in positions
        ]
        own = index.decorations.get(result, ())
        type_ = struct(
            members,
            [offset[0] for offset in offsets if offset and is_laid_out],
            member_decorations,
            dict.fromkeys(self._decoration(d) for d in own if is_held_by_type(definition, d)),
            self._identifiers.get(result),
        )
        if type_.name is None and self._literal_structs.setdefault(type_, result) != result:
            # Two structs that look the same are still two types.
            self._identifiers[result] = self._namespace.claim(None, "struct")
            return type_.replace(name=self._identifiers[result])
        return type_

    @staticmethod
    def _decoration(entry: binary_index.Decoration) -> Decoration:
        name, *parameters = entry
        values = [p.value if isinstance(p, Name) else p for p in parameters]
        if len(values) == 1 and isinstance(values[0], int):
            return Decoration(str(name), int(values[0]))
        items = [ir.StringAttr(v) if isinstance(v, str) else ir.integer_attr(v) for v in values]
        if len(items) > 1:
            return Decoration(str(name), ir.ArrayAttr(tuple(items)))
        return Decoration(str(name), items[0] if items else None)

    def _name_structs(self) -> None:
        """A struct is identified if it has names or may be recursive."""
        index = self._index
        for definition in index.globals:
            if definition.name != "OpTypeStruct":
                continue
            result, positions = definition.result or 0, range(len(definition.operands))
            member_names = [index.member_names.get((result, position)) for position in positions]
            names = [index.names.get(result), *member_names]
            if all(name is None for name in names) and not index.forward_pointers:
                continue
            bare = names[0] and re.sub(r"[^\w.$]|^(?![A-Za-z_])", "_", names[0], flags=re.ASCII)
            identifier = self._identifiers[result] = self._namespace.claim(bare, "struct")
            implied = [None if is_anonymous(identifier) else identifier] + [None] * len(positions)
            if names != implied:
                self.struct_names[identifier] = ir.ArrayAttr(
                    tuple(ir.UNIT if name is None else ir.StringAttr(name) for name in names)
                )


def _or_unknown(number: int | None) -> int:
    return -1 if number is None else number
