"""Parses what follows `!spirv.mnemonic`."""

from __future__ import annotations

from functools import cache, partial
from typing import TYPE_CHECKING, Any

from spirvana import spec
from spirvana.dialects.spirv import types
from spirvana.dialects.spirv.enums import MLIR_ENUMS, parse_enumerant, spelling
from spirvana.dialects.spirv.types import Decoration, StructRef, StructType
from spirvana.ir import (
    DYNAMIC,
    I32,
    I64,
    NONE,
    FloatType,
    FunctionType,
    IntegerAttr,
    IntegerType,
    Type,
    VectorType,
)
from spirvana.ir.text.parse_types import parse_shape

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.text.parse_attributes import AttributeParser

_INTEGER_WIDTHS = (1, 8, 16, 32, 64)
_VECTOR_LENGTHS = (1, 2, 3, 4, 8, 16)
_MATRIX_SIZES = (2, 3, 4)
# Type instructions that have a class of their own, or that declare no type.
_NOT_OPAQUE = frozenset(
    f"OpType{name}"
    for name in (
        "Void",
        "Bool",
        "Int",
        "Float",
        "Vector",
        "Matrix",
        "Image",
        "SampledImage",
        "Array",
        "RuntimeArray",
        "Struct",
        "Pointer",
        "Function",
        "ForwardPointer",
        "StructContinuedINTEL",
    )
)


def parse_word(parser: AttributeParser, what: str) -> int:
    """A number that fits one word of a binary."""
    start = parser.position
    if not parser.at_integer():
        raise parser.expected(what)
    value = parser.integer()
    if not 0 <= value < 1 << 32:
        raise parser.error(f"{what} must be from 0 to 2^32 - 1", start)
    return value


def _part(parser: AttributeParser, *also: type[Type]) -> Type:
    """A type that another can be made of."""
    start, type_ = parser.position, parser.type()
    problem = ""
    if isinstance(type_, VectorType):
        if type_.rank != 1 or type_.scalable:
            problem = "vectors have one dimension, of fixed size"
        elif type_.count not in _VECTOR_LENGTHS:
            problem = "vectors have 2, 3, 4, 8 or 16 components"
    elif isinstance(type_, IntegerType):
        problem = "" if type_.width in _INTEGER_WIDTHS else "integers have 1, 8, 16, 32 or 64 bits"
    elif not isinstance(type_, (types.SpirvType, FloatType, *also)):
        problem = "it is no SPIR-V type"
    if problem:
        raise parser.error(f"{type_} cannot be part of a SPIR-V type: {problem}", start)
    return type_


def _sizes(parser: AttributeParser, count: int, what: str) -> tuple[int, ...]:
    start, shape = parser.position, parse_shape(parser)
    if len(shape) != count or not all(0 <= size < 1 << 32 for size in shape):
        raise parser.error(f"expected {what}, with 'x' after each number", start)
    return shape


def _options(parser: AttributeParser, *keys: str) -> dict[str, Any]:
    """Any of `, stride=4` and `, key=@symbol`."""
    options: dict[str, Any] = {}
    while parser.accept(","):
        key = parser.choice(keys)
        parser.expect("=")
        start = parser.position
        options[key] = parse_word(parser, "a stride") if key == "stride" else parser.symbol_name()
        if options[key] == 0:
            raise parser.error("a stride must be positive", start)
    return options


def _array(parser: AttributeParser) -> Type:
    start, (count,) = parser.position, _sizes(parser, 1, "one number, the array's length")
    element, options = _part(parser), _options(parser, "stride", "length")
    if count == 0 and "length" not in options:
        raise parser.error("an array's length must be positive", start)
    return types.ArrayType(element, count, **options)


def _runtime_array(parser: AttributeParser) -> Type:
    return types.RuntimeArrayType(_part(parser), **_options(parser, "stride"))


def _pointer(parser: AttributeParser) -> Type:
    pointee = _part(parser, type(NONE), FunctionType)
    parser.expect(",")
    storage_class = parse_enumerant(parser, "StorageClass").name
    return types.PointerType(pointee, storage_class, **_options(parser, "stride"))


def _matrix(parser: AttributeParser) -> Type:
    start, (count,) = parser.position, _sizes(parser, 1, "one number, the count of columns")
    if count not in _MATRIX_SIZES:
        raise parser.error(f"a matrix has 2, 3 or 4 columns, not {count}", start)
    start, column = parser.position, parser.type()
    if not isinstance(column, VectorType) or column.rank != 1:
        raise parser.error(f"a matrix's column must be a 1-D vector, not {column}", start)
    if column.count not in _MATRIX_SIZES:
        raise parser.error(f"a matrix's column has 2, 3 or 4 components, not {column.count}", start)
    if not isinstance(column.element, FloatType):
        raise parser.error(f"a matrix's components must be floats, not {column.element}", start)
    return types.MatrixType(column, count)


def _cooperative_matrix(parser: AttributeParser) -> Type:
    shape, element = _sizes(parser, 2, "two numbers, the rows and columns"), _part(parser)
    parser.expect(",")
    scope = parse_enumerant(parser, "Scope").name
    parser.expect(",")
    use = spelling("CooperativeMatrixUse", parse_enumerant(parser, "CooperativeMatrixUse").name)
    symbols = _options(parser, "rows", "columns")
    return types.CooperativeMatrixType(
        shape, element, scope, use, symbols.get("rows"), symbols.get("columns")
    )


def _tensor(parser: AttributeParser) -> Type:
    start = parser.position
    if parser.accept("*"):
        if not parser.text.startswith("x", parser.position):
            raise parser.expected("'x'")
        parser.advance(parser.position + 1)
        return types.TensorArmType((), _part(parser))
    shape = parse_shape(parser)
    if not shape:
        raise parser.error("a tensor cannot have rank zero", start)
    if 0 in shape:
        raise parser.error("a tensor cannot have a dimension of size zero", start)
    if DYNAMIC in shape and len(set(shape)) > 1:
        raise parser.error("a tensor's dimensions must be all dynamic or all static", start)
    return types.TensorArmType(shape, _part(parser))


def _image(parser: AttributeParser) -> Type:
    sampled_type = _part(parser, type(NONE))
    parser.expect(",")
    dim = parse_enumerant(parser, "Dim").name
    numbers = []
    for flag in types.IMAGE_FLAGS:
        parser.expect(",")
        numbers.append(MLIR_ENUMS[flag].index(parser.choice(MLIR_ENUMS[flag])))
    depth, arrayed, multisampled, sampled = numbers
    parser.expect(",")
    format_ = parse_enumerant(parser, "ImageFormat").name
    access = parse_enumerant(parser, "AccessQualifier").name if parser.accept(",") else None
    return types.ImageType(
        sampled_type, dim, depth, arrayed, multisampled, sampled, format_, access
    )


def _sampled_image(parser: AttributeParser, of_buffer: bool = False) -> Type:
    start, image = parser.position, parser.type()
    if not isinstance(image, types.ImageType):
        raise parser.error(f"a sampled image is made of an image type, not of {image}", start)
    if image.dim == "SubpassData":
        raise parser.error("a sampled image cannot have the Dim SubpassData", start)
    if image.dim == "Buffer" and not of_buffer:
        fix = "before SPIR-V 1.6, !spirv.sampled_buffer can"
        raise parser.error(f"a sampled image cannot have the Dim Buffer; {fix}", start)
    if image.dim != "Buffer" and of_buffer:
        raise parser.error("a sampled buffer must have the Dim Buffer", start)
    return types.SampledImageType(image)


def _decoration(parser: AttributeParser) -> Decoration:
    name = parse_enumerant(parser, "Decoration").name
    if not parser.accept("="):
        return Decoration(name)
    value = parser.attribute()
    if isinstance(value, IntegerAttr) and value.type in (I32, I64):
        return Decoration(name, value.value)
    return Decoration(name, value)


def _member(parser: AttributeParser) -> tuple[Type, int | None, list[Decoration]]:
    type_, offset, decorations = parser.type(), None, []
    if parser.accept("["):
        if parser.at_integer():
            offset = parse_word(parser, "an offset")
        if not parser.at("]"):
            if offset is not None:
                parser.expect(",")
            decorations = parser.separated(lambda: _decoration(parser))
        parser.expect("]")
    return type_, offset, decorations


def _struct_body(parser: AttributeParser, name: str | None) -> StructType:
    start, members = parser.position, parser.delimited("(", ")", lambda: _member(parser))
    offsets = [offset for _, offset, _ in members if offset is not None]
    if offsets and len(offsets) != len(members):
        raise parser.error("either every member of a struct has an offset, or none has", start)
    decorations = parser.separated(lambda: _decoration(parser)) if parser.accept(",") else []
    member_types = [type_ for type_, _, _ in members]
    return types.struct(member_types, offsets, [each for _, _, each in members], decorations, name)


@cache
def _outline(type_: Type) -> Type:
    """Without the bodies of identified structs, which read differently inside each other."""
    if isinstance(type_, StructType):
        if type_.name is not None:
            return StructRef(type_.name)
        return type_.replace(members=tuple(map(_outline, type_.members)))
    if isinstance(type_, types.PointerType):
        return type_.replace(pointee=_outline(type_.pointee))
    if isinstance(type_, types.ArrayType | types.RuntimeArrayType):
        return type_.replace(element=_outline(type_.element))
    return type_


def _struct(parser: AttributeParser) -> Type:
    if not (parser.peek_keyword() or parser.at('"')):
        return _struct_body(parser, None)
    start, name = parser.position, parser.name()
    enclosing: list[str] = parser.dialect_state.setdefault("spirv.enclosing", [])
    if parser.at(">"):
        if name not in enclosing:
            raise parser.error(f"'{name}' without members must be inside that struct", start)
        return StructRef(name)
    if name in enclosing:
        raise parser.error(f"an enclosing struct is called '{name}' too", start)
    parser.expect(",")
    enclosing.append(name)
    type_ = _struct_body(parser, name)
    enclosing.pop()
    outline = _outline(type_.replace(name=None))
    if (
        parser.dialect_state.setdefault("spirv.structs", {}).setdefault(name, outline)
        is not outline
    ):
        raise parser.error(f"the struct '{name}' was given another body earlier", start)
    return type_


def _opaque(opcode: str, parser: AttributeParser) -> Type:
    operands = parser.delimited("<", ">", parser.attribute) if parser.at("<") else []
    return types.GrammarType(opcode, tuple(operands))


def _bracketed(body: Callable[[AttributeParser], Type], parser: AttributeParser) -> Type:
    parser.expect("<")
    type_ = body(parser)
    parser.expect(">")
    return type_


_BODIES: dict[str, Callable[[AttributeParser], Type]] = {
    "arm.tensor": _tensor,
    "array": _array,
    "coopmatrix": _cooperative_matrix,
    "image": _image,
    "matrix": _matrix,
    "ptr": _pointer,
    "rtarray": _runtime_array,
    "sampled_buffer": partial(_sampled_image, of_buffer=True),
    "sampled_image": _sampled_image,
    "struct": _struct,
}


def find_parser(mnemonic: str) -> Callable[[AttributeParser], Type] | None:
    if mnemonic in _BODIES:
        return partial(_bracketed, _BODIES[mnemonic])
    for opcode in spec.core().names():
        is_opaque = opcode.startswith("OpType") and opcode not in _NOT_OPAQUE
        if is_opaque and types.opaque_mnemonic(opcode) == mnemonic:
            return partial(_opaque, opcode)
    return None
