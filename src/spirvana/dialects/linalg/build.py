"""Typed builders for `linalg`. An op on tensors has a result for each output; on memrefs, none."""

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.dialects.common.checks import tensors_among, types_of
from spirvana.dialects.linalg.bodies import body_type, implied_region
from spirvana.dialects.linalg.named import NAMED
from spirvana.dialects.linalg.ops import ITERATOR_TYPE
from spirvana.ir import AffineMapAttr, Attribute, Builder, Type, Value

Body = Callable[..., Sequence[Value]]
"""Gets an element of each input, then of each output. Returns one for each output."""


def _result_types(outputs: Sequence[Value]) -> list[Type]:
    return tensors_among(*types_of(outputs))


def _region(builder: Builder, operands: Sequence[Value], body: Body) -> ir.Region:
    return builder.region([body_type(value.type) for value in operands], "linalg.yield", body)


def generic(
    builder: Builder,
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    maps: Sequence[AffineMapAttr],
    iterators: Sequence[str],
    body: Body,
) -> list[Value]:
    """`iterators` has "parallel" or "reduction" for each loop. `ir.projection_map` makes maps."""
    attributes: dict[str, Attribute] = {
        "indexing_maps": ir.ArrayAttr(tuple(maps)),
        "iterator_types": ir.ArrayAttr(tuple(map(ITERATOR_TYPE, iterators))),
    }
    region = _region(builder, [*inputs, *outputs], body)
    return builder.create_segmented(
        "linalg.generic", [inputs, outputs], _result_types(outputs), attributes, [region]
    ).results


def index(builder: Builder, loop: int) -> Value:
    return builder.value("linalg.index", (), ir.INDEX, dim=ir.integer_attr(loop))


def reduce(
    builder: Builder,
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    axes: Sequence[int],
    body: Body,
) -> list[Value]:
    operands = [*inputs, *outputs]
    attributes: dict[str, Attribute] = {"dimensions": ir.i64_array(axes)}
    regions = [_region(builder, operands, body)]
    op = builder.create("linalg.reduce", operands, _result_types(outputs), attributes, regions)
    return op.results


def _with_implied_body(
    builder: Builder,
    name: str,
    kind: str,
    inputs: Sequence[Value],
    output: Value,
    attributes: dict[str, Attribute],
) -> Value:
    """Returns the result, or the output itself if that is a memref."""
    operands = [*inputs, output]
    types = [value.type for value in operands]
    region = implied_region(name, kind, types, False, builder.location)
    op = builder.create(name, operands, _result_types([output]), attributes, [region])
    if op.definition.segmented:
        op.attributes["operandSegmentSizes"] = ir.i32_array([len(inputs), 1])
    return op.result if op.results else output


def fill(builder: Builder, value: Value, output: Value) -> Value:
    return _with_implied_body(builder, "linalg.fill", "copy", [value], output, {})


def copy(builder: Builder, source: Value, output: Value) -> Value:
    return _with_implied_body(builder, "linalg.copy", "copy", [source], output, {})


def transpose(builder: Builder, source: Value, output: Value, permutation: Sequence[int]) -> Value:
    attributes: dict[str, Attribute] = {"permutation": ir.i64_array(permutation)}
    return _with_implied_body(builder, "linalg.transpose", "copy", [source], output, attributes)


def broadcast(builder: Builder, source: Value, output: Value, new_axes: Sequence[int]) -> Value:
    attributes: dict[str, Attribute] = {"dimensions": ir.i64_array(new_axes)}
    return _with_implied_body(builder, "linalg.broadcast", "copy", [source], output, attributes)


def named_op(
    builder: Builder,
    mnemonic: str,
    inputs: Sequence[Value],
    output: Value,
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
) -> Value:
    """Any contraction, convolution or pooling of `named.NAMED`, such as "conv_2d_nchw_fchw"."""
    attributes: dict[str, Attribute] = {}
    for name, factors in (("strides", strides), ("dilations", dilations)):
        if factors:
            type_ = ir.VectorType((len(factors),), ir.I64)
            attributes[name] = ir.dense_attr(type_, map(ir.integer_attr, factors))
    kind = NAMED[mnemonic].kind
    return _with_implied_body(builder, f"linalg.{mnemonic}", kind, inputs, output, attributes)


def matmul(builder: Builder, lhs: Value, rhs: Value, output: Value) -> Value:
    return named_op(builder, "matmul", [lhs, rhs], output)


def batch_matmul(builder: Builder, lhs: Value, rhs: Value, output: Value) -> Value:
    return named_op(builder, "batch_matmul", [lhs, rhs], output)


def contract(
    builder: Builder, lhs: Value, rhs: Value, output: Value, maps: Sequence[AffineMapAttr]
) -> Value:
    attributes: dict[str, Attribute] = {"indexing_maps": ir.ArrayAttr(tuple(maps))}
    name = "linalg.contract"
    return _with_implied_body(builder, name, "contract", [lhs, rhs], output, attributes)


def softmax(builder: Builder, source: Value, output: Value, axis: int) -> Value:
    attributes: dict[str, Attribute] = {"dimension": ir.integer_attr(axis)}
    op = builder.create("linalg.softmax", [source, output], _result_types([output]), attributes)
    return op.result if op.results else output
