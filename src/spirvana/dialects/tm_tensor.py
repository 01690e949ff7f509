"""torch-mlir's `tm_tensor` dialect: what it leaves beside `linalg`, which cannot spell it."""

from collections.abc import Callable, Collection, Mapping, Sequence

from spirvana import ir
from spirvana.dialects.common import checks
from spirvana.ir import Dialect, Operation, TensorType, Trait
from spirvana.ir.attribute_kinds import BOOL_ATTR, I64_ARRAY, I64_ATTR, AttrKind
from spirvana.ir.constraints import ANY, TENSOR

dialect = Dialect("tm_tensor")
_OPERANDS = "{? ins({inputs:typed})} outs({outputs:typed})"
_RESULTS = "{? -> {results:type}}"


def _types(op: Operation, inputs: Collection[int], outputs: int | None) -> list[TensorType]:
    """The types of all operands, whose numbers must be those given."""
    if len(op.group("inputs")) not in inputs:
        counts = " or ".join(map(str, inputs))
        raise op.invalid(f"needs {counts} inputs, not {len(op.group('inputs'))}")
    found = op.group("outputs")
    checks.check_count(op, "outputs", len(found), outputs or max(len(found), 1))
    checks.check_types(op, "results", op.results, checks.types_of(found))
    return [value.type_as(TensorType) for value in op.operands]


def _check_shape(op: Operation, type_: TensorType, shape: Sequence[int]) -> None:
    checks.check_compatible(op, type_, type_.replace(shape=tuple(shape)))


def _axis(op: Operation, type_: TensorType) -> int:
    axis = op.attr("dimension", ir.IntegerAttr).value
    if not 0 <= axis < type_.rank:
        raise op.invalid(f"works along dimension {axis}, which {type_} does not have")
    return axis


def _verify_scan(op: Operation) -> None:
    source, output, total = _types(op, [1], 2)
    axis = _axis(op, source)
    checks.check_same_element(op, source, output, total)
    checks.check_compatible(op, source, output)
    _check_shape(op, total, source.shape[:axis] + source.shape[axis + 1 :])
    checks.check_body(op, op.regions[0], [source.element] * 2, [source.element])


def _verify_scatter(op: Operation) -> None:
    updates, table, original = _types(op, [2], 1)
    axes = op.ints("dimension_map")
    if not (1 <= updates.rank <= original.rank + 1 and isinstance(table.element, ir.IntegerType)):
        raise op.invalid(f"needs a list of slices of {original}, and integers as their places")
    _check_shape(op, table, [updates.shape[0], len(axes)])
    unsliced = range(original.rank - updates.rank + 1)
    if len({*axes}) < len(axes) or not {*unsliced} <= {*axes} <= {*range(original.rank)}:
        raise op.invalid(f"cannot place slices in {original} by the dimensions {list(axes)}")
    checks.check_same_element(op, updates, original)
    checks.check_body(op, op.regions[0], [original.element] * 2, [original.element])


def _verify_sort(op: Operation) -> None:
    outputs = _types(op, [0], None)
    _axis(op, outputs[0])
    for output in outputs:
        checks.check_compatible(op, outputs[0], output)
    pairs = [output.element for output in outputs for _ in range(2)]
    checks.check_body(op, op.regions[0], pairs, [ir.I1])


def _verify_topk(op: Operation) -> None:
    source, *given, values, positions = _types(op, [1, 2], 2)
    axis = _axis(op, source)
    checks.check_same_element(op, source, values)
    checks.check_same_element(op, *given, positions)
    if not isinstance(positions.element, ir.IntegerType):
        raise op.invalid(f"needs integers as indices, not {positions.element}")
    for each in given:
        checks.check_compatible(op, source, each)
    _check_shape(op, values, [*source.shape[:axis], ir.DYNAMIC, *source.shape[axis + 1 :]])
    checks.check_compatible(op, values, positions)
    checks.check_body(op, op.regions[0], [source.element] * 2, [ir.I1])


def _verify_attention(op: Operation) -> None:
    query, key, value, *masks, output = types = _types(op, [3, 4], 1)
    if any(type_.rank != max(query.rank, 2) for type_ in types):
        raise op.invalid("needs operands of one rank, which is at least 2")
    checks.check_same_element(op, query, key, value, output)
    floats = [query, *(mask for mask in masks if mask.element is not ir.I1)]
    if not all(isinstance(type_.element, ir.FloatType) for type_ in floats):
        raise op.invalid("needs floats, and a mask of floats or i1")
    if not isinstance(op.attributes.get("scale", ir.float_attr(1, ir.F64)), ir.FloatAttr):
        raise op.invalid("needs a float as its scale")
    *batch, queries, depth = query.shape
    _check_shape(op, key, [*batch, value.shape[-2], depth])
    _check_shape(op, output, [*batch, queries, value.shape[-1]])


def _define(
    name: str, header: str, attributes: Mapping[str, AttrKind], verify: Callable[[Operation], None]
) -> None:
    region, terminator, body = "region", "tm_tensor.yield", " {region}"
    if name == "attention":
        region = terminator = body = ""
    dialect.op(
        name,
        operands={"inputs*": TENSOR, "outputs*": TENSOR},
        results={"results*": TENSOR},
        attributes=attributes,
        regions=region,
        traits=[Trait.RECURSIVE, Trait.SINGLE_BLOCK],
        terminator=terminator,
        syntax=header + _OPERANDS + body + _RESULTS,
        verify=verify,
    )


_ALONG = {"dimension": I64_ATTR}
_define(
    "scan",
    "dimension({dimension}) inclusive({inclusive}){attrs}",
    _ALONG | {"inclusive": BOOL_ATTR},
    _verify_scan,
)
_define(
    "scatter",
    "{attrs} unique_indices({unique_indices})",
    {"dimension_map": I64_ARRAY, "unique_indices": BOOL_ATTR.optional(ir.TRUE)},
    _verify_scatter,
)
_define("sort", "{attrs} dimension({dimension})", _ALONG, _verify_sort)
_define("topk", "{attrs} dimension({dimension})", _ALONG, _verify_topk)
_define("attention", "{attrs}", {}, _verify_attention)
dialect.op(
    "yield",
    operands={"values*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=[f"tm_tensor.{name}" for name in ("scan", "scatter", "sort", "topk")],
    syntax="{attrs}{? {values:typed}}",
)
