"""The `gpu` ops that run inside a kernel.

Those that exchange values between invocations are READS rather than PURE: which invocations take
part depends on where the op stands, so it must not be merged across control flow.
"""

from spirvana import ir
from spirvana.dialects.common import checks, syntax
from spirvana.dialects.gpu import types
from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.dialects.memref.layouts import check_unit_stride
from spirvana.ir import I1, I32, INDEX, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import FLAG, I32_ATTR, I64_ATTR, STRING_ATTR, integer_kind
from spirvana.ir.constraints import (
    ANY,
    FLOAT,
    INTEGER,
    MEMREF,
    Constraint,
    Derived,
    either,
    instance_of,
)
from spirvana.ir.text.syntax import Directive

part = Dialect("gpu")

_SCALAR = either(INTEGER, FLOAT)
_SCALAR_OR_VECTOR = Constraint(
    "an integer or a float, or a vector of them with rank 1",
    lambda t: _SCALAR.accepts(t.element if isinstance(t, ir.VectorType) and t.rank == 1 else t),
)
_MATRIX = instance_of("a !gpu.mma_matrix", MMAMatrixType)
_BOUND = {"upper_bound": integer_kind(INDEX).optional()}
_BOUND_SYNTAX = "{? upper_bound {upper_bound}}{attrs}"
_PER_AXIS = [
    "thread_id",
    "block_id",
    "global_id",
    "block_dim",
    "grid_dim",
    "cluster_id",
    "cluster_dim",
    "cluster_block_id",
    "cluster_dim_blocks",
]

for _names, _attributes, _syntax in [
    (_PER_AXIS, {"dimension": types.DIMENSION.bare, **_BOUND}, "{dimension}" + _BOUND_SYNTAX),
    (["subgroup_id", "subgroup_size", "num_subgroups"], _BOUND, _BOUND_SYNTAX + " : {result:type}"),
    (["lane_id"], _BOUND, _BOUND_SYNTAX),
]:
    for _name in _names:
        part.op(
            _name,
            results={"result": INDEX},
            attributes=_attributes,
            traits=[Trait.PURE],
            syntax=_syntax,
        )

part.op("barrier", syntax="{attrs}")
part.op(
    "printf",
    operands={"args*": instance_of("a scalar", ir.IntegerType, ir.IndexType, ir.FloatType)},
    attributes={"format": STRING_ATTR},
    syntax="{format}{attrs}{?, {args:typed}}",
)
part.op(
    "dynamic_shared_memory",
    results={"result": MEMREF},
    traits=[Trait.PURE],
    syntax="{attrs} : {result:type}",
)
part.op(
    "shuffle",
    operands={"value": _SCALAR_OR_VECTOR, "offset": I32, "width": I32},
    results={"shuffleResult": "value", "valid": I1},
    attributes={"mode": types.SHUFFLE_MODE.bare},
    traits=[Trait.READS],
    syntax="{mode} {value}, {offset}, {width}{attrs} : {value:type}",
)


def _check_power_of_two(op: Operation, name: str) -> int:
    number = op.attr(name, ir.IntegerAttr).value
    if number <= 0 or number.bit_count() != 1:
        raise op.invalid(f"needs a power of two as its {name}, not {number}")
    return number


def _verify_rotate(op: Operation) -> None:
    if not 0 <= op.attr("offset", ir.IntegerAttr).value < _check_power_of_two(op, "width"):
        raise op.invalid("needs an offset from 0 to below its width")


part.op(
    "rotate",
    operands={"value": _SCALAR_OR_VECTOR},
    results={"rotateResult": "value", "valid": I1},
    attributes={"offset": I32_ATTR, "width": I32_ATTR},
    traits=[Trait.READS],
    syntax="{value}, {offset}, {width}{attrs} : {value:type}",
    verify=_verify_rotate,
)


def _verify_broadcast(op: Operation) -> None:
    has_lane = op.attr("broadcast_type", ir.EnumAttr).value == "specific_lane"
    checks.check_count(op, "lane operands", len(op.group("lane")), int(has_lane))


part.op(
    "subgroup_broadcast",
    operands={"src": "result", "lane?": I32},
    results={"result": ANY},
    attributes={"broadcast_type": types.BROADCAST.bare},
    traits=[Trait.READS],
    syntax="{src}, {broadcast_type}{? {lane}}{attrs} : {result:type}",
    verify=_verify_broadcast,
)


def _verify_all_reduce(op: Operation) -> None:
    if ("op" in op.attributes) == bool(op.regions[0].blocks):
        raise op.invalid("needs either the name of a reduction or a body")
    if "op" in op.attributes:
        checks.check_combining_kind(op, "op", op.result.type)
        return
    checks.check_entry(op, op.regions[0], [op.result.type] * 2)
    for terminator in (block.terminator for block in op.regions[0].blocks):
        if not terminator.successors:
            checks.check_types(terminator, "operands", terminator.operands, [op.result.type])


def _verify_subgroup_reduce(op: Operation) -> None:
    checks.check_combining_kind(op, "op", op.result.type)
    stride = _check_power_of_two(op, "cluster_stride")
    if "cluster_size" in op.attributes:
        _check_power_of_two(op, "cluster_size")
    elif stride != 1:
        raise op.invalid("has a cluster stride, so it needs a cluster size")


part.op(
    "all_reduce",
    operands={"value": _SCALAR},
    results={"result": "value"},
    attributes={"op": types.REDUCTION.bare.optional(), "uniform": FLAG},
    regions="body",
    traits=[Trait.ISOLATED],
    syntax="{? {op}} {value}{? uniform{uniform}} {body}{attrs} : {signature}",
    verify=_verify_all_reduce,
)
part.op(
    "yield",
    operands={"values*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["gpu.all_reduce", "gpu.warp_execute_on_lane_0"],
    syntax="{attrs}{? {values:typed}}",
)
part.op(
    "subgroup_reduce",
    operands={"value": _SCALAR_OR_VECTOR},
    results={"result": "value"},
    attributes={
        "op": types.REDUCTION.bare,
        "uniform": FLAG,
        "cluster_size": I32_ATTR.optional(),
        "cluster_stride": I32_ATTR.optional(ir.integer_attr(1, I32)),
    },
    traits=[Trait.READS],
    syntax="{op} {value}{? uniform{uniform}}"
    "{? cluster(size = {cluster_size}{?, stride = {cluster_stride}})}{attrs} : {signature}",
    verify=_verify_subgroup_reduce,
)


def _check_distributed(op: Operation, whole: ir.Type, share: ir.Type) -> None:
    """A value is the same for all lanes, or is a vector that they divide among them."""
    if whole is share:
        return
    lanes = op.attr("warp_size", ir.IntegerAttr).value
    if isinstance(whole, ir.VectorType) and isinstance(share, ir.VectorType):
        is_alike = (whole.rank, whole.element) == (share.rank, share.element)
        divides = all(a % b == 0 for a, b in zip(whole.shape, share.shape, strict=False))
        if is_alike and divides and whole.count == share.count * lanes:
            return
    raise op.invalid(f"cannot divide {whole} into {share} for each of {lanes} lanes")


def _verify_warp_execute(op: Operation) -> None:
    if not op.regions[0].blocks:
        raise op.invalid("needs a block in its region")
    for what, inside, outside in (
        ("block arguments", op.body.arguments, op.group("args")),
        ("yielded values", op.body.terminator.operands, op.results),
    ):
        checks.check_count(op, what, len(inside), len(outside))
        for whole, share in zip(inside, outside, strict=True):
            _check_distributed(op, whole.type, share.type)


part.op(
    "warp_execute_on_lane_0",
    operands={"laneid": INDEX, "args*": ANY},
    results={"results*": ANY},
    attributes={"warp_size": I64_ATTR},
    regions="warpRegion",
    traits=[Trait.RECURSIVE],
    terminator="gpu.yield",
    syntax="({laneid})[{warp_size}]{? args({args:typed})}{arrow} {warpRegion}{attrs}",
    directives={
        "arrow": Directive(
            lambda parser, state: state.types.update(results=syntax.parse_arrow(parser)),
            lambda _, op: syntax.show_arrow(op),
        )
    },
    verify=_verify_warp_execute,
)


def _matrix_element(group: str) -> Derived:
    return Derived(lambda known: getattr(known[group], "element", None))


def _check_matrix_access(op: Operation, group: str) -> None:
    checks.check_indices(op, group)
    check_unit_stride(op, group)


def _verify_store_matrix(op: Operation) -> None:
    _check_matrix_access(op, "dstMemref")
    if op.operands[0].type_as(MMAMatrixType).operand != "COp":
        raise op.invalid('can only store a "COp" matrix')


def _verify_compute(op: Operation) -> None:
    a, b, c = (value.type_as(MMAMatrixType) for value in op.operands)
    if (a.operand, b.operand, c.operand) != ("AOp", "BOp", "COp"):
        raise op.invalid('needs the matrices "AOp", "BOp" and "COp", in this order')
    if a.shape[1] != b.shape[0] or c.shape != (a.shape[0], b.shape[1]):
        raise op.invalid("needs the shapes MxK, KxN and MxN")


def _verify_elementwise(op: Operation) -> None:
    function, result = op.attr("opType", ir.EnumAttr).value, op.result.type_as(MMAMatrixType)
    count = 1 if function in ("negatef", "negates", "extf") else 2
    checks.check_count(op, "operands", len(op.operands), count)
    if any(value.type_as(MMAMatrixType).shape != result.shape for value in op.operands):
        raise op.invalid(f"needs operands with the shape of {result}")


_MATRIX_ACCESS = {"leadDimension": integer_kind(INDEX), "transpose": FLAG}
part.op(
    "subgroup_mma_load_matrix",
    operands={"srcMemref": MEMREF, "indices*": INDEX},
    results={"res": _MATRIX},
    attributes=_MATRIX_ACCESS,
    traits=[Trait.READS],
    syntax="{srcMemref}[{indices}]{attrs} : {srcMemref:type} -> {res:type}",
    verify=lambda op: _check_matrix_access(op, "srcMemref"),
)
part.op(
    "subgroup_mma_store_matrix",
    operands={"src": _MATRIX, "dstMemref": MEMREF, "indices*": INDEX},
    attributes=_MATRIX_ACCESS,
    syntax="{src}, {dstMemref}[{indices}]{attrs} : {src:type}, {dstMemref:type}",
    verify=_verify_store_matrix,
)
part.op(
    "subgroup_mma_compute",
    operands={"opA": _MATRIX, "opB": _MATRIX, "opC": "res"},
    results={"res": _MATRIX},
    attributes={"a_transpose": FLAG, "b_transpose": FLAG},
    traits=[Trait.READS],
    syntax="{opA}, {opB}, {opC}{attrs} : {opA:type}, {opB:type} -> {res:type}",
    verify=_verify_compute,
)
part.op(
    "subgroup_mma_constant_matrix",
    operands={"value": _matrix_element("res")},
    results={"res": _MATRIX},
    traits=[Trait.PURE],
    syntax="{value}{attrs} : {res:type}",
)
part.op(
    "subgroup_mma_elementwise",
    operands={"args*": _MATRIX},
    results={"res": _MATRIX},
    attributes={"opType": types.MMA_FUNCTION.bare},
    traits=[Trait.PURE],
    syntax="{opType} {args}{attrs} : {signature}",
    verify=_verify_elementwise,
)
part.op(
    "subgroup_mma_extract_thread_local",
    operands={"matrix": _MATRIX, "indices*": INDEX},
    results={"res": _matrix_element("matrix")},
    traits=[Trait.PURE],
    syntax="{matrix}[{indices}]{attrs} : {matrix:type} -> {res:type}",
)
part.op(
    "subgroup_mma_insert_thread_local",
    operands={"value": _matrix_element("matrix"), "matrix": _MATRIX, "indices*": INDEX},
    results={"res": _MATRIX},
    traits=[Trait.PURE],
    syntax="{value}, {matrix}[{indices}]{attrs} : {value:type}, {matrix:type} -> {res:type}",
)
