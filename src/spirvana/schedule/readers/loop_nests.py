"""Makes loops on buffers of an op whose body is no expression: it has a `while`, say, or vectors.

Such an op is fused with nothing, but its body may hold whatever a kernel may.

    %r = linalg.generic ins(%x) outs(%e) {    %a = bufferization.to_buffer %x read_only
      BODY                                    %b = bufferization.to_buffer %e
    }                                      →  scf.parallel (%i) { load %a[%i]; BODY; store %b[%i] }
                                              %r = bufferization.to_tensor %b
"""

from __future__ import annotations

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects import arith, bufferization, linalg, memref, scf, tensor
from spirvana.dialects.common.syntax import mixed
from spirvana.ir import I64, INDEX, AffineDim, Block, Builder, Operation, Region, TensorType, Value
from spirvana.schedule.readers.translation import as_arith
from spirvana.transforms.loops import lower_affine

_ON_BUFFERS = {
    "tensor.extract": "memref.load",
    "tensor.dim": "memref.dim",
    "vector.transfer_read": "vector.transfer_read",
    "vector.gather": "vector.gather",
}
_STRUCTURED_CONTROL = ("scf.if", "scf.for", "scf.while", "scf.execute_region", "scf.index_switch")
_CASTS = {"arith.index_cast": "arith.extsi", "arith.index_castui": "arith.extui"}


def make_loops(op: Operation) -> None:
    """For a structured op, a `tensor.generate` or a `tensor.pad`."""
    if op.name == "tensor.pad":
        op = _padding_of(op)
    if op.name == "tensor.generate":
        op = _as_generic(op)
    builder, form = Builder.ahead_of(op), linalg.structure(op)
    _check_sizes(builder, form)
    inputs = [_buffer(builder, value, read_only=True) for value in form.inputs]
    outputs = [_buffer(builder, value, read_only=False) for value in form.outputs]
    for inner in op.find_all(*_ON_BUFFERS):
        source = inner.operands[0]
        if not _is_inside(source, op):
            inner.name = _ON_BUFFERS[inner.name]
            inner.set_operands([_buffer(builder, source, read_only=True), *inner.operands[1:]])
    nest = _nest(builder, op, form, [*inputs, *outputs])
    lower_affine.run(nest)
    _widen_indices(nest)
    op.replace_with([bufferization.to_tensor(builder, each) for each in outputs if op.results])


def _padding_of(pad: Operation) -> Operation:
    """Rewrites it as a `tensor.generate` with the source inserted, and gives the former."""
    builder, source = Builder.ahead_of(pad), pad.operands[0]
    lows, highs = mixed(pad, "low", "static_low"), mixed(pad, "high", "static_high")
    sizes, type_ = tensor.sizes_of(builder, source), pad.result.type_as(TensorType)
    dynamic = [
        arith.addi(builder, arith.addi(builder, arith.as_value(builder, low), size), high)
        for low, size, high, static in zip(lows, sizes, highs, type_.shape, strict=True)
        if static == ir.DYNAMIC
    ]
    padding = builder.create("tensor.generate", dynamic, [type_], None, [pad.regions[0].take()])
    pad.replace_with([tensor.insert_slice(builder, source, padding.result, lows, sizes)])
    return padding


def _as_generic(generate: Operation) -> Operation:
    builder, type_ = Builder.ahead_of(generate), generate.result.type_as(TensorType)
    empty = builder.value("tensor.empty", generate.operands, type_)

    def body(_: Value) -> Sequence[Value]:
        indices = [linalg.index(builder, axis) for axis in range(type_.rank)]
        return builder.insert_copy_of(generate.body, indices)

    identity = ir.AffineMapAttr(type_.rank, 0, tuple(map(AffineDim, range(type_.rank))))
    (result,) = linalg.generic(builder, [], [empty], [identity], ["parallel"] * type_.rank, body)
    generate.replace_with([result])
    assert result.op
    return result.op


def _check_sizes(builder: Builder, form: linalg.Structure) -> None:
    """An op with the same operands and nothing to do: reading it compares their sizes."""
    operands = [*form.inputs, *form.outputs]
    linalg.generic(builder, operands, [], form.maps, form.iterators, lambda *_: [])


def _buffer(builder: Builder, value: Value, read_only: bool) -> Value:
    is_tensor = isinstance(value.type, TensorType)
    return bufferization.to_buffer(builder, value, read_only) if is_tensor else value


def _is_inside(value: Value, op: Operation) -> bool:
    owner = value.owner.op if isinstance(value.owner, Block) else value.owner
    return owner is op or (owner is not None and op in owner.ancestors())


def _parallel_loops(op: Operation, form: linalg.Structure) -> list[int]:
    """Those whose steps write different elements. There are none if the body writes elsewhere."""
    for inner in op.walk():
        is_store = inner.name.endswith(("store", "_write", "scatter", "copy"))
        buffers = [value for value in inner.operands if isinstance(value.type, ir.MemRefType)]
        if inner is not op and is_store and not _is_inside(buffers[-1], op):
            return []
    maps = form.maps[len(form.inputs) :]
    loops = range(len(form.iterators))
    return [loop for loop in loops if all(AffineDim(loop) in map_.results for map_ in maps)]


def _nest(
    builder: Builder, op: Operation, form: linalg.Structure, operands: Sequence[Value]
) -> Operation:
    extents: dict[int, Value] = {}
    for operand, map_ in zip(operands, form.maps, strict=True):
        for axis, expr in enumerate(map_.results):
            if isinstance(expr, AffineDim) and expr.position not in extents:
                extents[expr.position] = memref.dim(builder, operand, axis)
    parallel = _parallel_loops(op, form)
    sequential = [loop for loop in range(len(form.iterators)) if loop not in parallel]
    zero, one = arith.constant(builder, 0), arith.constant(builder, 1)
    uppers = [extents[loop] for loop in parallel] or [one]
    body = Block([INDEX] * len(uppers))
    groups = [[zero] * len(uppers), uppers, [one] * len(uppers), []]
    nest = builder.create_segmented("scf.parallel", groups, regions=[Region([body])])

    def step(inner: Sequence[Value], _: Sequence[Value]) -> None:
        counters = dict(
            zip([*parallel, *sequential], [*body.arguments[: len(parallel)], *inner], strict=True)
        )
        _step(builder, form, operands, [counters[loop] for loop in sorted(counters)])

    with builder.inside(body):
        scf.for_nest(builder, [(zero, extents[loop], one) for loop in sequential], (), step)
        builder.create("scf.reduce")
    return nest


def _step(
    builder: Builder, form: linalg.Structure, operands: Sequence[Value], counters: Sequence[Value]
) -> None:
    places = [
        [lower_affine.expand(builder, expr, counters, map_.dims) for expr in map_.results]
        for map_ in form.maps
    ]
    elements = [
        memref.load(builder, operand, at) if isinstance(operand.type, ir.MemRefType) else operand
        for operand, at in zip(operands, places, strict=True)
    ]
    first = len(form.inputs)
    yielded = builder.insert_copy_of(form.body, elements)
    for value, output, at in zip(yielded, operands[first:], places[first:], strict=True):
        memref.store(builder, value, output, at)
    for index in [found for op in builder.block.ops for found in op.find_all("linalg.index")]:
        index.replace_with([counters[index.attr("dim", ir.IntegerAttr).value]])


def _widen_indices(nest: Operation) -> None:
    """A kernel's `index` has 32 bits, so arithmetic and control flow get `i64` in its place."""
    ops = list(nest.walk())[1:]
    widened: set[Value] = set()
    is_wide = {op: _can_widen(op) for op in ops}
    for op in filter(is_wide.get, ops):
        op.name, op.attributes = as_arith(op)
        arguments = [value for region in op.regions for b in region.blocks for value in b.arguments]
        for value in (*op.results, *arguments):
            if value.type is INDEX:
                value.type = I64
                widened.add(value)
        if op.name == "arith.constant" and op.result in widened:
            op.attributes["value"] = ir.integer_attr(op.attr("value", ir.IntegerAttr).value, I64)
    for op in ops:
        operands = list(op.operands)
        for position, value in enumerate(operands):
            wants_i64 = is_wide[op] and op.name != "scf.index_switch"
            if wants_i64 and value.type is INDEX:
                # A value of the host is cast there, while it still has all its bits.
                builder = Builder.ahead_of(op if _is_inside(value, nest) else nest)
                operands[position] = arith.index_cast(builder, value, I64)
            elif not wants_i64 and value in widened:
                operands[position] = _narrowed(Builder.ahead_of(op), value, op)
        op.set_operands(operands)
    for op in ops:
        if is_wide[op] and op.name in _CASTS:
            _as_integer_cast(op)


def _can_widen(op: Operation) -> bool:
    if op.name in ("scf.yield", "scf.condition"):
        return op.parent is not None and op.parent.name in _STRUCTURED_CONTROL
    is_scalar = not any(isinstance(v.type, ir.ShapedType) for v in (*op.operands, *op.results))
    return op.name in _STRUCTURED_CONTROL or (
        is_scalar and op.name.startswith(("arith.", "index."))
    )


def _narrowed(builder: Builder, value: Value, user: Operation) -> Value:
    if user.name == "scf.index_switch":  # A selector that does not fit must match no case.
        fits = arith.cmpi(builder, "ult", arith.addi(builder, value, 2**31), 2**32)
        value = arith.select(builder, fits, value, arith.constant(builder, -(2**31), I64))
    return arith.index_cast(builder, value, INDEX)


def _as_integer_cast(op: Operation) -> None:
    source, result = (value.type_as(ir.IntegerType) for value in (op.operands[0], op.result))
    if source is result:
        op.replace_with(op.operands)
    else:
        op.name = "arith.trunci" if source.width > result.width else _CASTS[op.name]
