"""Rules that the verifiers of several dialects apply."""

from collections.abc import Iterable, Sequence

from spirvana.ir import (
    DYNAMIC,
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    Block,
    EnumAttr,
    FloatType,
    MemRefType,
    Operation,
    Region,
    ShapedType,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    Value,
    element_type,
)
from spirvana.ir.attribute_kinds import I64_ATTR, AttrKind, attr_of, list_kind
from spirvana.ir.constraints import instance_of
from spirvana.ir.types import comma

ANY_TENSOR = instance_of("a tensor", TensorType, UnrankedTensorType)
ANY_MEMREF = instance_of("a memref", MemRefType, UnrankedMemRefType)
TENSOR_OR_MEMREF = instance_of("a ranked tensor or memref", TensorType, MemRefType)
AFFINE_MAP = attr_of("an affine map", AffineMapAttr)
AFFINE_MAPS = list_kind(AFFINE_MAP)
ALIGNMENT = AttrKind(
    "a power of two, of type i64",
    lambda a: I64_ATTR.accepts(a) and getattr(a, "value", 0) in {1 << n for n in range(63)},
).optional()


def types_of(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


def tensors_among(*types: Type) -> list[Type]:
    """An op has a result for each destination that is a tensor, and none for a memref."""
    return [type_ for type_ in types if isinstance(type_, TensorType)]


def shaped(op: Operation, group: str) -> ShapedType:
    return op.group(group)[0].type_as(ShapedType)


def affine_maps(op: Operation, name: str = "indexing_maps") -> list[AffineMapAttr]:
    return [item for item in op.attr(name, ArrayAttr).values if isinstance(item, AffineMapAttr)]


def check_types(op: Operation, what: str, found: Iterable[Value], wanted: Iterable[Type]) -> None:
    types, wanted = types_of(found), list(wanted)
    if types != wanted:
        raise op.invalid(f"{what} must be ({comma(wanted)}), not ({comma(types)})")


def check_count(op: Operation, what: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise op.invalid(f"needs {wanted} {what}, but has {found}")


def check_entry(op: Operation, region: Region, arguments: Iterable[Type]) -> Block:
    """Returns the region's entry block, which must take these types."""
    if not region.blocks:
        raise op.invalid("needs a block in its region")
    check_types(op, "block arguments", region.blocks[0].arguments, arguments)
    return region.blocks[0]


def check_body(
    op: Operation, region: Region, arguments: Iterable[Type], yielded: Iterable[Type]
) -> None:
    terminator = check_entry(op, region, arguments).terminator
    check_types(terminator, "operands", terminator.operands, yielded)


def check_indices(op: Operation, base: str, indices: str = "indices") -> None:
    type_ = shaped(op, base)
    check_count(op, f"indices for {type_}", len(op.group(indices)), type_.rank)


def check_dynamic_sizes(op: Operation, sizes: str) -> None:
    type_ = op.result.type_as(ShapedType)
    check_count(op, f"dynamic sizes for {type_}", len(op.group(sizes)), type_.shape.count(DYNAMIC))


def check_mixed(op: Operation, dynamic: str, static: str, length: int | None = None) -> None:
    entries = op.ints(static)
    if length is not None:
        check_count(op, f"entries in '{static}'", len(entries), length)
    check_count(
        op, f"operands in '{dynamic}'", len(op.group(dynamic)), entries.count(DYNAMIC_INDEX)
    )


def check_same_element(op: Operation, *types: Type) -> None:
    if len({element_type(type_) for type_ in types}) > 1:
        raise op.invalid(f"needs the same element type in {comma(types)}")


def check_permutation(op: Operation, permutation: Sequence[int], rank: int) -> None:
    if sorted(permutation) != list(range(rank)):
        raise op.invalid(f"needs a permutation of {rank} dimensions, not {list(permutation)}")


def compatible(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two shapes can be the same at run time."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a == b or DYNAMIC in (a, b) for a, b in pairs)


def check_compatible(op: Operation, first: Type, second: Type) -> None:
    ranked = isinstance(first, ShapedType) and isinstance(second, ShapedType)
    if ranked and not compatible(first.shape, second.shape):  # type: ignore[attr-defined]
        raise op.invalid(f"needs the same shape in {first} and {second}")


def check_copy(op: Operation) -> None:
    """The last two operands must hold the same kind of array."""
    check_same_element(op, *types_of(op.operands[-2:]))
    check_compatible(op, *types_of(op.operands[-2:]))


def check_result(op: Operation, wanted: Type) -> None:
    check_types(op, "result", op.results[:1], [wanted])


def check_combining_kind(op: Operation, attribute: str, type_: Type) -> None:
    """`add` and `mul` suit all numbers; the other kinds suit floats or integers."""
    kind, element = op.attr(attribute, EnumAttr).value, element_type(type_)
    if kind not in ("add", "mul") and kind.endswith("f") != isinstance(element, FloatType):
        raise op.invalid(f"cannot combine {element} by '{kind}'")


def check_branches(op: Operation) -> None:
    if op.results and not op.regions[1].blocks:
        raise op.invalid("has results, so it needs an else region")
    for region in op.regions if op.regions[1].blocks else op.regions[:1]:
        check_body(op, region, [], types_of(op.results))
