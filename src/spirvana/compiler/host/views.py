"""Ops that give another view of a buffer on the host."""

from collections.abc import Sequence
from functools import reduce

from spirvana import ir, plan
from spirvana.compiler.host.context import Handler, HostContext, pass_on
from spirvana.dialects.common.syntax import mixed
from spirvana.dialects.common.views import reassociation, slice_of
from spirvana.plan import Apply, Expr, Query


def _exprs(context: HostContext, entries: Sequence[int | ir.Value]) -> list[Expr]:
    return [entry if isinstance(entry, int) else context.scalar(entry) for entry in entries]


def _define(
    context: HostContext,
    op: ir.Operation,
    sizes: Sequence[Expr],
    strides: Sequence[Expr] | None,
    offset: Expr,
) -> None:
    source = context.buffer(op.operands[0])
    context.bind(op.results, [context.view(source, op.result.type, sizes, strides, offset)])


def _cast(context: HostContext, op: ir.Operation) -> None:
    """A kernel trusts the static sizes of its arguments, so a cast that adds one is checked."""
    source, result = op.operands[0], op.result.type
    known = source.type.shape if isinstance(source.type, ir.MemRefType) else ()
    for axis, size in enumerate(result.shape if isinstance(result, ir.MemRefType) else ()):
        if size != ir.DYNAMIC and known[axis : axis + 1] != (size,):
            actual = Query(context.buffer(source), "size", axis)
            message = f"size {axis} is {{}}, but line {op.location.line} casts it to {size}"
            matches = Apply("cmpi.eq", (actual, size), "i1", "index")
            context.emit(plan.Check(matches, message, (actual,)))
    pass_on(context, op)


def _reinterpret_cast(context: HostContext, op: ir.Operation) -> None:
    (offset,), sizes, strides = (_exprs(context, entries) for entries in slice_of(op))
    _define(context, op, sizes, strides, offset)


def _subview(context: HostContext, op: ir.Operation) -> None:
    from spirvana.dialects.memref import dropped_dimensions

    source = op.operands[0]
    starts, sizes, steps = (_exprs(context, entries) for entries in slice_of(op))
    outer = context.strides(source)
    offset = reduce(context.add, map(context.multiply, starts, outer), context.offset(source))
    strides = list(map(context.multiply, steps, outer))
    kept = [axis for axis in range(len(sizes)) if axis not in dropped_dimensions(op)]
    _define(context, op, [sizes[axis] for axis in kept], [strides[axis] for axis in kept], offset)


def _collapse_shape(context: HostContext, op: ir.Operation) -> None:
    source = op.operands[0]
    old_sizes, old_strides = context.sizes(source), context.strides(source)
    sizes, strides = [], []
    for group in reassociation(op):
        size: Expr = 1
        stride = old_strides[group[0]]
        for axis in group:
            size = context.multiply(size, old_sizes[axis])
            # The stride of an axis of size 1 may be anything.
            is_unit = Apply("cmpi.eq", (old_sizes[axis], 1), "i1", "index")
            stride = context.define(Apply("select", (is_unit, stride, old_strides[axis])))
        sizes.append(size)
        strides.append(stride)
    _define(context, op, sizes, strides, context.offset(source))


def _expand_shape(context: HostContext, op: ir.Operation) -> None:
    source = op.operands[0]
    sizes = _exprs(context, mixed(op, "output_shape", "static_output_shape"))
    strides: list[Expr] = [1] * len(sizes)
    for group, stride in zip(reassociation(op), context.strides(source), strict=True):
        for axis in reversed(group):
            strides[axis], stride = stride, context.multiply(stride, sizes[axis])
    _define(context, op, sizes, strides, context.offset(source))


def _reshape(context: HostContext, op: ir.Operation) -> None:
    source, shape = op.operands
    if not isinstance(op.result.type, ir.MemRefType):
        raise op.unsupported("needs a ranked result on the host")
    sizes = [context.name() for _ in op.result.type.shape]
    for axis, name in enumerate(sizes):
        context.emit(plan.Load(name, context.buffer(shape), (axis,)))
    _define(context, op, sizes, None, context.offset(source))


def _transpose(context: HostContext, op: ir.Operation) -> None:
    source = op.operands[0]
    results = op.attr("permutation", ir.AffineMapAttr).results
    axes = [result.position for result in results if isinstance(result, ir.AffineDim)]
    sizes, strides = context.sizes(source), context.strides(source)
    permuted = [sizes[axis] for axis in axes], [strides[axis] for axis in axes]
    _define(context, op, *permuted, context.offset(source))


def _view(context: HostContext, op: ir.Operation) -> None:
    """A memref of identity layout begins its allocation, for kernels, so the shift must be 0."""
    _, shift, *given = op.operands
    type_ = op.result.type_as(ir.MemRefType)
    dynamic = iter(context.components(given))
    sizes = [next(dynamic) if size == ir.DYNAMIC else size for size in type_.shape]
    if context.scalar(shift) != 0:
        raise op.unsupported("with a byte shift cannot run on the host; use memref.subview")
    _define(context, op, sizes, None, 0)


def _type_cast(context: HostContext, op: ir.Operation) -> None:
    _define(context, op, op.result.type_as(ir.MemRefType).shape, None, 0)


def _extract_strided_metadata(context: HostContext, op: ir.Operation) -> None:
    source = op.operands[0]
    parts = [context.offset(source), *context.sizes(source), *context.strides(source)]
    base = context.view(context.buffer(source), op.results[0].type, (), None, 0)
    context.bind(op.results, [base, *map(context.define, parts)])


HANDLERS: dict[str, Handler] = {
    "memref.assume_alignment": pass_on,
    "memref.memory_space_cast": pass_on,
    "memref.cast": _cast,
    "memref.reinterpret_cast": _reinterpret_cast,
    "memref.subview": _subview,
    "memref.collapse_shape": _collapse_shape,
    "memref.expand_shape": _expand_shape,
    "memref.reshape": _reshape,
    "memref.transpose": _transpose,
    "memref.view": _view,
    "vector.type_cast": _type_cast,
    "memref.extract_strided_metadata": _extract_strided_metadata,
}
