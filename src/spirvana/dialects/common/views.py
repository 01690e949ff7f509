"""Slices, reshapes and sizes, which `tensor` and `memref` spell and check alike."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.dialects.common.checks import check_mixed, check_same_element, compatible, shaped
from spirvana.dialects.common.folding import constant_int, fold_identity
from spirvana.dialects.common.syntax import mixed, mixed_list
from spirvana.ir import DYNAMIC, DYNAMIC_INDEX, INDEX, Dialect, Operation, ShapedType, Trait, Value
from spirvana.ir.attribute_kinds import I64_ARRAY, I64_ATTR, list_kind

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from spirvana.dialects.common.folding import Constants, Folded
    from spirvana.ir.constraints import Constraint, TypeRule

_LISTS = ("offsets", "sizes", "strides")
SLICE = "{offset_list} {size_list} {stride_list}"
Entries = list[int | Value]


def slice_fields(operands: Mapping[str, TypeRule]) -> dict[str, Any]:
    """The part of a definition that gives an op offsets, sizes and strides after `operands`."""
    return {
        "operands": {**operands, **{f"{name}*": INDEX for name in _LISTS}},
        "attributes": {f"static_{name}": I64_ARRAY for name in _LISTS},
        "directives": {f"{name[:-1]}_list": mixed_list(name, f"static_{name}") for name in _LISTS},
    }


def slice_of(op: Operation) -> tuple[Entries, Entries, Entries]:
    """The offsets, sizes and strides of a slice, subview or reinterpret_cast."""
    offsets, sizes, strides = (mixed(op, name, f"static_{name}") for name in _LISTS)
    return offsets, sizes, strides


def as_shape(sizes: Sequence[int]) -> tuple[int, ...]:
    return tuple(DYNAMIC if size == DYNAMIC_INDEX else size for size in sizes)


def check_sizes(op: Operation, static: str) -> None:
    if any(DYNAMIC_INDEX < size < 0 for size in op.ints(static)):
        raise op.invalid(f"has a negative entry in '{static}'")


def kept_dimensions(sizes: Sequence[int], shape: Sequence[int]) -> list[int] | None:
    """The positions in `sizes` that make `shape`, if only sizes of 1 are left out."""
    kept: list[int] = []
    for position, size in enumerate(sizes):
        if len(kept) < len(shape) and size == shape[len(kept)]:
            kept.append(position)
        elif size != 1:
            return None
    return kept if len(kept) == len(shape) else None


def check_slice(op: Operation, whole: ShapedType, part: ShapedType) -> None:
    for name in _LISTS:
        check_mixed(op, name, f"static_{name}", whole.rank)
    check_sizes(op, "static_offsets")
    check_sizes(op, "static_sizes")
    check_same_element(op, whole, part)
    sizes = as_shape(op.ints("static_sizes"))
    if kept_dimensions(sizes, part.shape) is None:
        full = ir.TensorType(sizes, part.element)
        raise op.invalid(f"selects the shape of {full}, which does not fit {part}")
    for axis, (limit, *entries) in enumerate(zip(whole.shape, *slice_of(op), strict=True)):
        offset, size, stride = (entry if isinstance(entry, int) else None for entry in entries)
        if limit != DYNAMIC and offset is not None and size:
            last = offset + (size - 1) * (stride or 0)
            if offset >= limit or not 0 <= last < limit:
                raise op.invalid(f"runs out of bounds in dimension {axis} of {whole}")


def is_whole(op: Operation, whole: ir.Type, part: ir.Type) -> bool:
    """Whether a slice selects everything."""
    assert isinstance(whole, ShapedType)
    from_start = set(op.ints("static_offsets")) <= {0} and set(op.ints("static_strides")) <= {1}
    return whole is part and whole.is_static and from_start


def reassociation(op: Operation) -> list[list[int]]:
    """For each dimension of a reshape's collapsed side, its dimensions on the expanded side."""
    groups: Any = op.attr("reassociation", ir.ArrayAttr).values
    return [[item.value for item in group.values] for group in groups]


def _check_reshape(op: Operation, collapsed: ShapedType, expanded: ShapedType) -> None:
    check_same_element(op, collapsed, expanded)
    groups = reassociation(op)
    covers = [axis for group in groups for axis in group] == list(range(expanded.rank))
    to_scalar = not groups and set(expanded.shape) <= {1}
    if len(groups) != collapsed.rank or not all(groups) or not (covers or to_scalar):
        raise op.invalid(
            f"needs {collapsed.rank} groups that list the dimensions of {expanded} in order"
        )
    for axis, group in enumerate(groups):
        sizes = [expanded.shape[member] for member in group]
        if collapsed.shape[axis] != (DYNAMIC if DYNAMIC in sizes else math.prod(sizes)):
            raise op.invalid(f"dimension {axis} of {collapsed} does not match {expanded}")


def _verify_expand(op: Operation) -> None:
    result = shaped(op, "result")
    _check_reshape(op, shaped(op, "src"), result)
    check_mixed(op, "output_shape", "static_output_shape", result.rank)
    check_sizes(op, "static_output_shape")
    if not compatible(as_shape(op.ints("static_output_shape")), result.shape):
        raise op.invalid(f"has an output_shape that does not match {result}")


def _fold_reshape(op: Operation, constants: Constants) -> Folded:
    inner, result = op.operands[0].op, op.result.type_as(ShapedType)
    if isinstance(constants[0], ir.DenseElementsAttr) and isinstance(result, ir.TensorType):
        return [ir.DenseElementsAttr(result, constants[0].data)] if result.is_static else None
    is_reshape = inner is not None and inner.name.endswith((".expand_shape", ".collapse_shape"))
    if inner and is_reshape and inner.operands[0].type is result and result.is_static:
        return inner.operands[:1]
    return fold_identity(op, constants)


def define_reshapes(
    dialect: Dialect, type_: Constraint, check_more: Callable[[Operation], None] = lambda _: None
) -> None:
    def verify(op: Operation) -> None:
        if "static_output_shape" in op.definition.attributes:
            _verify_expand(op)
        else:
            _check_reshape(op, shaped(op, "result"), shaped(op, "src"))
        check_more(op)

    groups = {"reassociation": list_kind(list_kind(I64_ATTR))}
    shared = {
        "results": {"result": type_},
        "traits": [Trait.PURE],
        "verify": verify,
        "fold": _fold_reshape,
    }
    types = "{attrs} : {src:type} into {result:type}"
    dialect.op(
        "collapse_shape",
        operands={"src": type_},
        attributes=groups,
        syntax="{src} {reassociation}" + types,
        **shared,
    )
    dialect.op(
        "expand_shape",
        operands={"src": type_, "output_shape*": INDEX},
        attributes={**groups, "static_output_shape": I64_ARRAY},
        syntax="{src} {reassociation} output_shape {shape}" + types,
        directives={"shape": mixed_list("output_shape", "static_output_shape")},
        **shared,
    )


def _fold_dim(op: Operation, _: Constants) -> Folded:
    source, axis = op.operands[0], constant_int(op.operands[1])
    type_ = source.type
    if not isinstance(type_, ShapedType) or axis is None or not 0 <= axis < type_.rank:
        return None
    if type_.shape[axis] != DYNAMIC:
        return [ir.integer_attr(type_.shape[axis], INDEX)]
    if source.op and source.op.name in ("tensor.empty", "memref.alloc", "memref.alloca"):
        return [source.op.operands[type_.shape[:axis].count(DYNAMIC)]]
    return None


def _verify_dim(op: Operation) -> None:
    if getattr(op.operands[0].type, "shape", None) == ():
        raise op.invalid(f"needs a source with dimensions, not {op.operands[0].type}")


def _fold_rank(op: Operation, _: Constants) -> Folded:
    type_ = op.operands[0].type
    return [ir.integer_attr(type_.rank, INDEX)] if isinstance(type_, ShapedType) else None


def _verify_general_reshape(op: Operation) -> None:
    source, shape, result = op.operands[0].type, shaped(op, "shape"), op.result.type
    check_same_element(op, source, result)
    if shape.rank != 1 or not isinstance(shape.element, ir.IntegerType | ir.IndexType):
        raise op.invalid(f"needs a one-dimensional shape of integers, not {shape}")
    if isinstance(result, ShapedType):
        if shape.shape != (result.rank,):
            raise op.invalid(f"needs {result.rank} sizes for {result}, not {shape}")
        is_static = isinstance(source, ShapedType) and source.is_static and result.is_static
        if is_static and getattr(source, "count", None) != result.count:
            raise op.invalid(f"cannot change the number of elements of {source}")


def define_shape_ops(dialect: Dialect, any_rank: Constraint, ranked: Constraint) -> None:
    """`dim`, `rank` and `reshape`."""
    dialect.op(
        "dim",
        operands={"source": any_rank, "index": INDEX},
        results={"result": INDEX},
        traits=[Trait.PURE],
        syntax="{attrs} {source}, {index} : {source:type}",
        verify=_verify_dim,
        fold=_fold_dim,
    )
    dialect.op(
        "rank",
        operands={"source": any_rank},
        results={"result": INDEX},
        traits=[Trait.PURE],
        syntax="{source}{attrs} : {source:type}",
        fold=_fold_rank,
    )
    dialect.op(
        "reshape",
        operands={"source": any_rank, "shape": ranked},
        results={"result": any_rank},
        traits=[Trait.READS if dialect.name == "memref" else Trait.PURE],
        syntax="{source}({shape}){attrs} : {signature}",
        verify=_verify_general_reshape,
    )
