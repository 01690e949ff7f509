"""The strides and offsets of memrefs and of their views. None stands for `?`."""

from collections.abc import Iterable
from itertools import combinations, islice

from spirvana import ir
from spirvana.dialects.common import checks, views
from spirvana.ir import DYNAMIC, DYNAMIC_INDEX, MemRefType, Operation

Strided = tuple[tuple[int | None, ...], int | None]
_MOST_TRIES = 10_000


def times(a: int | None, b: int | None) -> int | None:
    if a == 0 or b == 0:
        return 0
    return None if a is None or b is None else a * b


def _plus(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b


def row_major(shape: Iterable[int], last: int | None = 1) -> tuple[int | None, ...]:
    strides = []
    for size in reversed(list(shape)):
        strides.append(last)
        last = None if last is None or size == DYNAMIC else last * size
    return tuple(reversed(strides))


def strides_and_offset(type_: MemRefType) -> Strided | None:
    """None if the layout is not strided."""
    layout = type_.layout
    if layout is None:
        return row_major(type_.shape), 0
    if isinstance(layout, ir.StridedLayoutAttr):
        return layout.strides, layout.offset
    if not isinstance(layout, ir.AffineMapAttr) or len(layout.results) != 1:
        return None
    terms: list[int | None] = [0] * (type_.rank + 1)  # The last is the offset.
    pending: list[tuple[ir.AffineExpr, int | None]] = [(layout.results[0], 1)]
    while pending:
        expr, factor = pending.pop()
        if isinstance(expr, ir.AffineDim):
            terms[expr.position] = _plus(terms[expr.position], factor)
        elif not expr.has_dims:
            terms[-1] = _plus(terms[-1], times(factor, getattr(expr, "value", None)))
        elif isinstance(expr, ir.AffineBinary) and expr.kind == "+":
            pending += [(expr.lhs, factor), (expr.rhs, factor)]
        elif isinstance(expr, ir.AffineBinary) and expr.kind == "*":
            rest, scale = (expr.lhs, expr.rhs) if expr.lhs.has_dims else (expr.rhs, expr.lhs)
            pending.append((rest, times(factor, getattr(scale, "value", None))))
        else:
            return None
    return tuple(terms[:-1]), terms[-1]


def strided(op: Operation, type_: ir.Type) -> Strided:
    layout = strides_and_offset(type_) if isinstance(type_, MemRefType) else None
    if layout is None:
        raise op.invalid(f"needs a strided layout, not {type_}")
    return layout


def static_entries(op: Operation, name: str) -> list[int | None]:
    return [None if entry == DYNAMIC_INDEX else entry for entry in op.ints(f"static_{name}")]


def agree(first: Iterable[int | None], second: Iterable[int | None]) -> bool:
    return all(a is None or b is None or a == b for a, b in zip(first, second, strict=True))


def check_layout(op: Operation, wanted: Strided, may_refine: bool = False) -> None:
    """The result's layout must follow from `wanted`. Strides of unit dimensions do not count.

    With `may_refine`, it may state what `wanted` leaves open.
    """
    result = op.result.type_as(MemRefType)
    strides, offset = strided(op, result)
    strides = tuple(None if n == 1 else s for n, s in zip(result.shape, strides, strict=True))
    for stated, derived in zip((*strides, offset), (*wanted[0], wanted[1]), strict=True):
        if stated not in (None, derived) and not (may_refine and derived is None):
            raise op.invalid(f"gives the layout {ir.StridedLayoutAttr(*wanted)}, unlike {result}")


def check_unit_stride(op: Operation, group: str) -> None:
    type_ = checks.shaped(op, group)
    if type_.rank and strided(op, type_)[0][-1] != 1:
        raise op.invalid(f"needs a stride of 1 in the last dimension of {type_}")


def verify_allocation(op: Operation) -> None:
    checks.check_dynamic_sizes(op, "dynamicSizes")
    layout = op.result.type_as(MemRefType).layout
    symbols = layout.symbols if isinstance(layout, ir.AffineMapAttr) else 0
    if isinstance(layout, ir.StridedLayoutAttr):
        symbols = (*layout.strides, layout.offset).count(None)
    checks.check_count(op, "symbols for its layout", len(op.group("symbolOperands")), symbols)


def _full_subview(op: Operation) -> Strided:
    strides, offset = strided(op, op.operands[0].type)
    for stride, start in zip(strides, static_entries(op, "offsets"), strict=True):
        offset = _plus(offset, times(stride, start))
    return tuple(map(times, strides, static_entries(op, "strides"))), offset


def dropped_dimensions(subview: Operation) -> set[int]:
    """The dimensions of the source that a rank-reducing subview leaves out."""
    result = subview.result.type_as(MemRefType)
    sizes = views.as_shape(subview.ints("static_sizes"))
    strides, wanted = _full_subview(subview)[0], strided(subview, result)[0]
    units = [axis for axis in reversed(range(len(sizes))) if sizes[axis] == 1]
    # Where the shape leaves a choice, the strides decide.
    for dropped in islice(combinations(units, len(sizes) - result.rank), _MOST_TRIES):
        kept = [(sizes[i], strides[i]) for i in range(len(sizes)) if i not in dropped]
        if kept == list(zip(result.shape, wanted, strict=True)):
            return set(dropped)
    return set(range(len(sizes))) - set(views.kept_dimensions(sizes, result.shape) or ())


def check_same_space(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    if getattr(source, "memory_space", None) != getattr(result, "memory_space", None):
        raise op.invalid(f"needs the same memory space in {source} and {result}")


def verify_subview(op: Operation) -> None:
    views.check_slice(op, checks.shaped(op, "source"), checks.shaped(op, "result"))
    check_same_space(op)
    (strides, offset), dropped = _full_subview(op), dropped_dimensions(op)
    check_layout(op, (tuple(s for axis, s in enumerate(strides) if axis not in dropped), offset))


def verify_reinterpret_cast(op: Operation) -> None:
    result = checks.shaped(op, "result")
    for name, length in (("offsets", 1), ("sizes", result.rank), ("strides", result.rank)):
        checks.check_mixed(op, name, f"static_{name}", length)
    views.check_sizes(op, "static_sizes")
    checks.check_same_element(op, op.operands[0].type, result)
    check_same_space(op)
    if not checks.compatible(views.as_shape(op.ints("static_sizes")), result.shape):
        raise op.invalid(f"has sizes that do not match {result}")
    check_layout(op, (tuple(static_entries(op, "strides")), static_entries(op, "offsets")[0]))


def verify_reshape(op: Operation) -> None:
    """The layout rules of `expand_shape` and `collapse_shape`."""
    check_same_space(op)
    source, result = checks.shaped(op, "src"), checks.shaped(op, "result")
    strides, offset = strided(op, source)
    wanted: list[int | None] = []
    for axis, group in enumerate(views.reassociation(op)):
        if op.name == "memref.expand_shape":
            wanted += row_major((result.shape[member] for member in group), strides[axis])
            continue
        group = [member for member in group if source.shape[member] != 1] or group[-1:]
        contiguous = row_major((source.shape[member] for member in group), strides[group[-1]])
        if not agree(contiguous, (strides[member] for member in group)):
            raise op.invalid(f"cannot merge dimensions {group}: they are not contiguous")
        wanted.append(strides[group[-1]])
    check_layout(op, (tuple(wanted) or (None,) * result.rank, offset), may_refine=True)


def verify_transpose(op: Operation) -> None:
    source = checks.shaped(op, "in")
    permutation = op.attr("permutation", ir.AffineMapAttr).results
    order = [expr.position if isinstance(expr, ir.AffineDim) else -1 for expr in permutation]
    checks.check_permutation(op, order, source.rank)
    checks.check_same_element(op, source, op.result.type)
    check_same_space(op)
    if checks.shaped(op, "result").shape != tuple(source.shape[axis] for axis in order):
        raise op.invalid(f"does not turn the shape of {source} into that of {op.result.type}")
    strides, offset = strided(op, source)
    check_layout(op, (tuple(strides[axis] for axis in order), offset))


def verify_cast(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    checks.check_same_element(op, source, result)
    checks.check_compatible(op, source, result)
    check_same_space(op)
    ranked = isinstance(source, MemRefType) and isinstance(result, MemRefType)
    if ranked and getattr(source, "layout", None) != getattr(result, "layout", None):
        check_layout(op, strided(op, source), may_refine=True)
