"""The `vector` ops that make vectors and move their elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.dialects.common import checks
from spirvana.dialects.common.checks import check_count, check_result, shaped
from spirvana.dialects.common.folding import (
    constant_int,
    filled,
    fold_identity,
    splat_value,
    undoes,
)
from spirvana.dialects.common.syntax import CAST, mixed, mixed_list
from spirvana.ir import INDEX, Dialect, Operation, Trait, VectorType
from spirvana.ir.attribute_kinds import I64_ARRAY, I64_ATTR, list_kind
from spirvana.ir.constraints import ANY, VECTOR, Constraint, Derived, element_of

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from spirvana.dialects.common.folding import Constants, Folded

MASK = Constraint("a vector of i1", lambda t: isinstance(t, VectorType) and t.element is ir.I1)
_POISON = -1
_MOST_ELEMENTS = 1 << 20


def check_shape(
    op: Operation, what: str, found: ir.Type, shape: Sequence[int], element: ir.Type
) -> None:
    """A scalar passes for the shape `()`."""
    found_shape = found.shape if isinstance(found, VectorType) else ()
    found_element = found.element if isinstance(found, VectorType) else found
    if found_shape != tuple(shape) or found_element is not element:
        wanted = VectorType(tuple(shape), element) if shape else element
        raise op.invalid(f"{what} must be {wanted}, not {found}")


def _numbers(op: Operation, name: str) -> list[int]:
    items: Any = op.attr(name, ir.ArrayAttr).values
    return [item.value for item in items]


def _check_position(op: Operation, whole: ir.ShapedType, part: ir.Type) -> None:
    checks.check_mixed(op, "dynamic_position", "static_position")
    position = op.ints("static_position")
    if len(position) > whole.rank:
        raise op.invalid(f"has {len(position)} indices, too many for {whole}")
    for index, size in zip(position, whole.shape, strict=False):
        if index != ir.DYNAMIC_INDEX and not _POISON <= index < size:
            raise op.invalid(f"has the index {index}, which is outside {whole}")
    # MLIR lets a scalar stand for a vector of one element.
    rest = whole.shape[len(position) :]
    single = set(rest) <= {1} and set(getattr(part, "shape", ())) <= {1}
    check_shape(op, "the part", part, getattr(part, "shape", ()) if single else rest, whole.element)


def _position(op: Operation) -> list[int | None]:
    entries = mixed(op, "dynamic_position", "static_position")
    return [entry if isinstance(entry, int) else constant_int(entry) for entry in entries]


def _fold_extract(op: Operation, constants: Constants) -> Folded:
    if value := splat_value(constants[0]):
        return filled(value, op.result.type)
    source, position = op.operands[0].op, _position(op)
    if source and source.name == "vector.broadcast" and source.operands[0].type is op.result.type:
        is_scalar = not isinstance(op.result.type, VectorType)
        return source.operands[:1] if is_scalar else None
    flat = 0
    for index, size in zip(position, shaped(op, "source").shape, strict=False):
        if index is None or not 0 <= index < size:
            return None
        flat = flat * size + index
    if source and source.name == "vector.insert" and _position(source) == position:
        return source.operands[:1] if source.operands[0].type is op.result.type else None
    if isinstance(op.result.type, VectorType):
        return fold_identity(op, constants)
    if source and source.name == "vector.from_elements":
        return [source.operands[flat]]
    return (
        [constants[0].scalars()[flat]] if isinstance(constants[0], ir.DenseElementsAttr) else None
    )


def _verify_broadcast(op: Operation) -> None:
    source, result = op.operands[0].type, shaped(op, "result")
    shape = source.shape if isinstance(source, VectorType) else ()
    check_shape(op, "the source", source, shape, result.element)
    pairs = zip(reversed(shape), reversed(result.shape), strict=False)
    if len(shape) > result.rank or any(size not in (1, wanted) for size, wanted in pairs):
        raise op.invalid(f"cannot broadcast {source} to {result}")


def _fold_splat(op: Operation, constants: Constants) -> Folded:
    value = splat_value(constants[0])
    return filled(value, op.result.type) if value else fold_identity(op, constants)


def _verify_shape_cast(op: Operation) -> None:
    source, result = shaped(op, "source"), shaped(op, "result")
    checks.check_same_element(op, source, result)
    check_count(op, f"elements for {result}", source.count, result.count)


def _fold_shape_cast(op: Operation, constants: Constants) -> Folded:
    if isinstance(constants[0], ir.DenseElementsAttr):
        return [ir.DenseElementsAttr(shaped(op, "result"), constants[0].data)]
    return fold_identity(op, constants) or undoes(op.name)(op, constants)


def _verify_bitcast(op: Operation) -> None:
    def rows(type_: ir.ShapedType) -> tuple[int, tuple[int, ...], int]:
        bits = getattr(type_.element, "width", 64) * (type_.shape[-1] if type_.rank else 1)
        return type_.rank, type_.shape[:-1], bits

    if rows(shaped(op, "source")) != rows(shaped(op, "result")):
        raise op.invalid("must keep the leading dimensions, and the bits in the last one")


def _verify_transpose(op: Operation) -> None:
    source, order = shaped(op, "vector"), op.ints("permutation")
    checks.check_permutation(op, order, source.rank)
    check_shape(op, "the result", op.result.type, [source.shape[i] for i in order], source.element)


def _shuffled(known: Mapping[str, Any]) -> ir.Type | None:
    first = known["v1"]
    if not isinstance(first, VectorType):
        return None
    return VectorType((len(known["mask"].values), *first.shape[1:]), first.element)


def _verify_shuffle(op: Operation) -> None:
    first, second = shaped(op, "v1"), shaped(op, "v2")
    checks.check_same_element(op, first, second)
    if first.rank != second.rank or first.shape[1:] != second.shape[1:]:
        raise op.invalid("needs vectors that differ in their first dimension at most")
    count = first.shape[0] + second.shape[0] if first.rank else 2
    if not op.ints("mask") or not all(_POISON <= index < count for index in op.ints("mask")):
        raise op.invalid(f"needs one or more indices below {count}")


def _doubled(group: str) -> Derived:
    def compute(known: Mapping[str, Any]) -> ir.Type | None:
        half = known[group]
        if not isinstance(half, VectorType):
            return None
        return half.replace(shape=(*half.shape[:-1], 2 * (half.shape or (1,))[-1]))

    return Derived(compute)


def _elements_of(known: Mapping[str, Any]) -> list[ir.Type] | None:
    source = known["source"]
    fits = isinstance(source, VectorType) and source.count <= _MOST_ELEMENTS
    return [source.element] * source.count if fits else None


def _check_window(
    op: Operation, offsets: Sequence[int], sizes: Sequence[int], whole: ir.ShapedType
) -> None:
    if set(_numbers(op, "strides")) - {1}:
        raise op.invalid("supports only strides of 1")
    if len(offsets) != len(sizes) or len(sizes) > whole.rank:
        raise op.invalid(f"has a number of offsets or sizes that does not fit {whole}")
    for offset, size, limit in zip(offsets, sizes, whole.shape, strict=False):
        if offset < 0 or size < 1 or offset + size > limit:
            raise op.invalid(f"runs out of the bounds of {whole}")


def _verify_extract_slice(op: Operation) -> None:
    source, sizes = shaped(op, "source"), _numbers(op, "sizes")
    _check_window(op, _numbers(op, "offsets"), sizes, source)
    check_shape(
        op, "the result", op.result.type, [*sizes, *source.shape[len(sizes) :]], source.element
    )


def _verify_insert_slice(op: Operation) -> None:
    part, whole, offsets = shaped(op, "valueToStore"), shaped(op, "dest"), _numbers(op, "offsets")
    checks.check_same_element(op, part, whole)
    _check_window(op, offsets, (1,) * (whole.rank - part.rank) + part.shape, whole)


def _verify_constant_mask(op: Operation) -> None:
    shape, sizes = shaped(op, "result").shape or (1,), op.ints("mask_dim_sizes")
    check_count(op, "sizes", len(sizes), len(shape))
    if not all(0 <= size <= limit for size, limit in zip(sizes, shape, strict=True)):
        raise op.invalid(f"has sizes outside {op.result.type}")


def define(dialect: Dialect) -> None:
    def pure(name: str, **fields: object) -> None:
        dialect.op(name, traits=[Trait.PURE], **fields)

    position = {
        "attributes": {"static_position": I64_ARRAY},
        "directives": {"position": mixed_list("dynamic_position", "static_position")},
    }
    pure(
        "extract",
        operands={"source": VECTOR, "dynamic_position*": INDEX},
        results={"result": ANY},
        syntax="{source}{position}{attrs} : {result:type} from {source:type}",
        verify=lambda op: _check_position(op, shaped(op, "source"), op.result.type),
        fold=_fold_extract,
        **position,
    )
    pure(
        "insert",
        operands={"valueToStore": ANY, "dest": VECTOR, "dynamic_position*": INDEX},
        results={"result": "dest"},
        syntax="{valueToStore}, {dest}{position}{attrs} : {valueToStore:type} into {dest:type}",
        verify=lambda op: _check_position(op, shaped(op, "dest"), op.operands[0].type),
        **position,
    )
    for name, source, verify, fold in [
        ("broadcast", ANY, _verify_broadcast, _fold_splat),
        ("shape_cast", VECTOR, _verify_shape_cast, _fold_shape_cast),
        ("bitcast", VECTOR, _verify_bitcast, fold_identity),
    ]:
        pure(
            name,
            operands={"source": source},
            results={"result": VECTOR},
            syntax=CAST,
            verify=verify,
            fold=fold,
        )
    pure(
        "transpose",
        operands={"vector": VECTOR},
        results={"result": VECTOR},
        attributes={"permutation": I64_ARRAY},
        syntax="{vector}, {permutation}{attrs} : {vector:type} to {result:type}",
        verify=_verify_transpose,
    )
    pure(
        "shuffle",
        operands={"v1": VECTOR, "v2": VECTOR},
        results={"vector": Derived(_shuffled)},
        attributes={"mask": I64_ARRAY},
        syntax="{v1}, {v2} {mask}{attrs} : {v1:type}, {v2:type}",
        verify=_verify_shuffle,
    )
    pure(
        "interleave",
        operands={"lhs": VECTOR, "rhs": "lhs"},
        results={"result": _doubled("lhs")},
        syntax="{lhs}, {rhs}{attrs} : {lhs:type} -> {result:type}",
    )
    pure(
        "deinterleave",
        operands={"source": _doubled("res1")},
        results={"res1": VECTOR, "res2": "res1"},
        syntax="{source}{attrs} : {source:type} -> {res1:type}",
    )
    pure(
        "from_elements",
        operands={"elements*": element_of("dest")},
        results={"dest": VECTOR},
        syntax="{elements}{attrs} : {dest:type}",
        verify=lambda op: check_count(op, "elements", len(op.operands), shaped(op, "dest").count),
    )
    pure(
        "to_elements",
        operands={"source": VECTOR},
        results={"elements*": Derived(_elements_of)},
        syntax="{source}{attrs} : {source:type}",
        verify=lambda op: check_count(op, "results", len(op.results), shaped(op, "source").count),
    )
    pure(
        "extract_strided_slice",
        operands={"source": VECTOR},
        results={"result": VECTOR},
        attributes=dict.fromkeys(("offsets", "sizes", "strides"), list_kind(I64_ATTR)),
        syntax=CAST,
        verify=_verify_extract_slice,
    )
    pure(
        "insert_strided_slice",
        operands={"valueToStore": VECTOR, "dest": VECTOR},
        results={"result": "dest"},
        attributes=dict.fromkeys(("offsets", "strides"), list_kind(I64_ATTR)),
        syntax="{valueToStore}, {dest}{attrs} : {valueToStore:type} into {dest:type}",
        verify=_verify_insert_slice,
    )
    pure(
        "step",
        results={"result": VECTOR},
        syntax="{attrs} : {result:type}",
        verify=lambda op: check_result(
            op, op.result.type.replace(shape=(shaped(op, "result").count,), element=INDEX)
        ),
    )
    pure("vscale", results={"res": INDEX}, syntax="{attrs}")
    pure(
        "constant_mask",
        results={"result": MASK},
        attributes={"mask_dim_sizes": I64_ARRAY},
        syntax="{mask_dim_sizes}{attrs} : {result:type}",
        verify=_verify_constant_mask,
    )
    pure(
        "create_mask",
        operands={"operands*": INDEX},
        results={"result": MASK},
        syntax="{operands}{attrs} : {result:type}",
        verify=lambda op: check_count(
            op, "sizes", len(op.operands), shaped(op, "result").rank or 1
        ),
    )
