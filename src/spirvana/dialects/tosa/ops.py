"""The ops of TOSA 1.0, with the rules on their ranks and attributes.

Result shapes that take arithmetic to find are checked by `tosa-to-linalg`, which finds them anyway.
"""

from collections.abc import Callable, Mapping

from spirvana import ir
from spirvana.dialects.common import checks
from spirvana.dialects.tosa import syntax
from spirvana.dialects.tosa.syntax import ENUMS, ShapeType, dialect
from spirvana.ir import DYNAMIC, Operation, TensorType, Trait
from spirvana.ir.attribute_kinds import (
    ANY_ATTR,
    BOOL_ATTR,
    I32_ARRAY,
    I32_ATTR,
    I64_ARRAY,
    STRING_ATTR,
    SYMBOL_NAME,
    TYPE_ATTR,
    AttrKind,
    attr_of,
)
from spirvana.ir.constraints import ANY, TENSOR, Constraint, instance_of

_SHAPE = instance_of("a !tosa.shape", ShapeType)
_ELEMENTS = attr_of("dense elements", ir.DenseElementsAttr, ir.DenseResourceAttr)
_NAN_MODE = {"nan_mode": ENUMS["nan_mode"].bare.optional(ENUMS["nan_mode"]("PROPAGATE"))}
_AXIS = {"axis": I32_ATTR}
_ACCUMULATOR = {"acc_type": TYPE_ATTR}


def _groups(names: str) -> dict[str, Constraint]:
    """`input:4` is a tensor of rank 4, `pad:s` a shape, and a bare name any ranked tensor."""

    def of_rank(rank: int) -> Constraint:
        return Constraint(
            f"a tensor of rank {rank}", lambda t: isinstance(t, TensorType) and t.rank == rank
        )

    rules = {"": TENSOR, "s": _SHAPE} | {str(rank): of_rank(rank) for rank in range(1, 6)}
    parts = [name.partition(":") for name in names.split()]
    return {name: rules[kind] for name, _, kind in parts}


def _define(
    names: str,
    operands: str,
    attributes: Mapping[str, AttrKind] | None = None,
    verify: Callable[[Operation], None] | None = None,
    results: str = "output",
) -> None:
    for name in names.split():
        dialect.op(
            name,
            operands=_groups(operands),
            results=_groups(results),
            attributes=attributes,
            traits=[Trait.PURE],
            syntax="{all}{dictionary} : {signature}",
            directives=syntax.DIRECTIVES,
            verify=verify,
        )


def _type(op: Operation, position: int = 0) -> TensorType:
    return op.operands[position].type_as(TensorType)


def _same_shape(op: Operation) -> None:
    checks.check_compatible(op, _type(op), op.result.type)


def _same_type(op: Operation) -> None:
    _same_shape(op)
    checks.check_same_element(op, _type(op), op.result.type)


def _broadcasts(op: Operation) -> None:
    """Operands have the result's rank, and in each dimension its size or 1."""
    result = op.result.type_as(TensorType)
    operands = op.operands[: 3 if op.name == "tosa.select" else 2]
    checks.check_same_element(op, *checks.types_of(operands[-2:]))
    for type_ in (value.type_as(TensorType) for value in operands):
        if not checks.compatible([DYNAMIC if n == 1 else n for n in type_.shape], result.shape):
            raise op.invalid(f"cannot broadcast {type_} to {result}")


def _along_axis(op: Operation) -> None:
    if not op.operands:
        raise op.invalid("needs an operand")
    axis = op.attr("axis", ir.IntegerAttr).value
    if not 0 <= axis < max(_type(op).rank, op.name.startswith("tosa.reduce_")):
        raise op.invalid(f"works along axis {axis}, which {_type(op)} does not have")


def _concat(op: Operation) -> None:
    _along_axis(op)
    axis = op.attr("axis", ir.IntegerAttr).value
    others = tuple(DYNAMIC if i == axis else size for i, size in enumerate(_type(op).shape))
    for value in op.operands:
        checks.check_same_element(op, value.type, op.result.type)
        checks.check_compatible(op, _type(op).replace(shape=others), value.type)


def _window(op: Operation) -> None:
    axes = _type(op).rank - 2
    for name, count, least in (
        ("kernel", axes, 1),
        ("stride", axes, 1),
        ("dilation", axes, 1),
        ("pad", 2 * axes, 0),
        ("out_pad", 2 * axes, None),
    ):
        if name in op.definition.attributes:
            checks.check_count(op, f"entries in '{name}'", len(op.ints(name)), count)
            if least is not None and min(op.ints(name)) < least:
                raise op.invalid(f"needs entries of at least {least} in '{name}'")


def _shape_lengths(per_axis: int) -> Callable[[Operation], None]:
    def verify(op: Operation) -> None:
        wanted = per_axis * op.result.type_as(TensorType).rank
        for type_ in checks.types_of(op.operands):
            if isinstance(type_, ShapeType):
                checks.check_count(op, "entries in each shape", type_.rank, wanted)

    return verify


def _resize(op: Operation) -> None:
    checks.check_types(op, "scale, offset and border", op.operands[1:], map(ShapeType, (4, 2, 2)))


def _constant(op: Operation) -> None:
    given, type_ = ir.attribute_type(op.attributes["values"]), op.result.type
    assert isinstance(given, ir.ShapedType)
    if isinstance(type_, ShapeType):
        if given.element is not ir.INDEX or given.count not in (type_.rank, type_.rank or 1):
            raise op.invalid(f"needs {type_.rank} values of type index, not {given}")
    elif isinstance(ir.element_type(type_), ir.OpaqueType):  # Quantized.
        checks.check_compatible(op, given, type_)
    else:
        checks.check_result(op, given)


_define("abs bitwise_not ceil clz cos erf exp floor log logical_not", "input1", None, _same_type)
_define("identity reciprocal rsqrt sigmoid sin tanh", "input1", None, _same_type)
_define("negate", "input1 input1_zp:1 output_zp:1", None, _same_shape)
_define("cast", "input", None, _same_shape)
_define("table", "input1 table:1", None, _same_shape)
_BOUND = attr_of("a number", ir.IntegerAttr, ir.FloatAttr)
_define("clamp", "input", {"min_val": _BOUND, "max_val": _BOUND} | _NAN_MODE, _same_type)
_BINARY = """add bitwise_and bitwise_or bitwise_xor equal greater greater_equal intdiv logical_and
logical_left_shift logical_or logical_right_shift logical_xor pow sub"""
_define(_BINARY, "input1 input2", None, _broadcasts)
_define("maximum minimum", "input1 input2", _NAN_MODE, _broadcasts)
_define("arithmetic_right_shift", "input1 input2", {"round": BOOL_ATTR}, _broadcasts)
_define("mul", "input1 input2 shift:1", None, _broadcasts)
_define("select", "input1 input2 input3", None, _broadcasts)
_ROUNDING = {"rounding_mode": ENUMS["rounding_mode"].bare}
_RESCALE_FLAGS = ["scale32", "per_channel", "input_unsigned", "output_unsigned"]
_define(
    "rescale",
    "input multiplier:1 shift:1 input_zp:1 output_zp:1",
    dict.fromkeys(_RESCALE_FLAGS, BOOL_ATTR) | _ROUNDING,
    _same_shape,
)
_define("apply_scale", "value multiplier shift", _ROUNDING, _same_shape)

_define("reduce_all reduce_any reduce_product reduce_sum", "input", _AXIS, _along_axis)
_define("argmax reduce_max reduce_min", "input", _AXIS | _NAN_MODE, _along_axis)
_POOL = dict.fromkeys(["kernel", "stride", "pad"], I64_ARRAY)
_define("avg_pool2d", "input:4 input_zp:1 output_zp:1", _POOL | _ACCUMULATOR, _window)
_define("max_pool2d", "input:4", _POOL | _NAN_MODE, _window)
_CONVOLUTION = dict.fromkeys(["pad", "stride", "dilation"], I64_ARRAY) | _ACCUMULATOR
_ZERO_POINTS = "bias:1 input_zp:1 weight_zp:1"
_define("conv2d depthwise_conv2d", f"input:4 weight:4 {_ZERO_POINTS}", _CONVOLUTION, _window)
_define("conv3d", f"input:5 weight:5 {_ZERO_POINTS}", _CONVOLUTION, _window)
_TRANSPOSED = dict.fromkeys(["out_pad", "stride"], I64_ARRAY) | _ACCUMULATOR
_define("transpose_conv2d", f"input:4 weight:4 {_ZERO_POINTS}", _TRANSPOSED, _window)
_define("matmul", "a:3 b:3 a_zp:1 b_zp:1", results="output:3")
_SPECTRUM = "output_real:3 output_imag:3"
_define("fft2d", "input_real:3 input_imag:3", {"inverse": BOOL_ATTR}, results=_SPECTRUM)
_define("rfft2d", "input_real:3", results=_SPECTRUM)

_define("concat", "input1*", _AXIS, _concat)
_define("pad", "input1 padding:s pad_const:1", None, _shape_lengths(2))
_define("reshape", "input1 shape:s", None, _shape_lengths(1))
_define("reverse", "input1", _AXIS, _along_axis)
_define("slice", "input1 start:s size:s", None, _shape_lengths(1))
_define("tile", "input1 multiples:s", None, _shape_lengths(1))
_define(
    "transpose",
    "input1",
    {"perms": I32_ARRAY},
    lambda op: checks.check_permutation(op, op.ints("perms"), _type(op).rank),
)
_define("gather", "values:3 indices:2", results="output:3")
_define("scatter", "values_in:3 indices:2 input:3", results="values_out:3")
_define("resize", "input:4 scale:s offset:s border:s", {"mode": ENUMS["mode"].bare}, _resize)

_define("const_shape", "", {"values": _ELEMENTS}, _constant, results="output:s")
_define("dim", "input1", _AXIS, _along_axis, results="output:s")
_SHAPE_ARITHMETIC = """add_shape sub_shape mul_shape div_ceil_shape div_floor_shape mod_shape
max_shape min_shape"""
_define(_SHAPE_ARITHMETIC, "input1:s input2:s", results="output:s")
_define("exp2_shape log2_ceil_shape log2_floor_shape", "input:s", results="output:s")
_define("concat_shape", "input*:s", results="output:s")
_define("slice_shape", "input:s start:1 size:1", results="output:s")
_CUSTOM = dict.fromkeys(["operator_name", "domain_name", "implementation_attrs"], STRING_ATTR)
_define("custom", "input_list*", _CUSTOM, results="output_list*")
_define("cast_from_block_scaled cast_to_block_scaled", "inputs*", results="outputs*")
_define("matmul_t_block_scaled", "inputs*")
dialect.op(
    "const",
    results={"output": TENSOR},
    attributes={"values": _ELEMENTS},
    traits=[Trait.PURE],
    verify=_constant,
)


def _check_graph(op: Operation, region: ir.Region, inputs: list[ir.Type], count: int) -> None:
    yielded = checks.check_entry(op, region, inputs).terminator.operands
    checks.check_count(op, "values from this region", len(yielded), count)


def _verify_if(op: Operation) -> None:
    condition = _type(op)
    if condition.element is not ir.I1 or any(size != 1 for size in condition.shape):
        raise op.invalid(f"needs one i1 as its condition, not {condition}")
    for region in op.regions:
        _check_graph(op, region, checks.types_of(op.operands[1:]), len(op.results))


def _verify_while(op: Operation) -> None:
    checks.check_count(op, "results", len(op.results), len(op.operands))
    for region, count in zip(op.regions, (1, len(op.results)), strict=True):
        _check_graph(op, region, checks.types_of(op.operands), count)


dialect.op(
    "yield",
    operands={"inputs*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    syntax="{inputs}{attrs}{? : {inputs:type}}",
)
dialect.op(
    "cond_if",
    operands={"condition": TENSOR, "input_list*": TENSOR},
    results={"output_list*": TENSOR},
    regions="then_graph else_graph",
    traits=[Trait.RECURSIVE, Trait.SINGLE_BLOCK],
    syntax=syntax.IF,
    verify=_verify_if,
)
dialect.op(
    "while_loop",
    operands={"input_list*": TENSOR},
    results={"output_list*": TENSOR},
    regions="cond_graph body_graph",
    traits=[Trait.RECURSIVE, Trait.SINGLE_BLOCK],
    syntax=syntax.WHILE,
    verify=_verify_while,
)


def _verify_access(op: Operation) -> None:
    name = op.attr("name", ir.StringAttr).value
    variable = ir.lookup_symbol(op, ir.SymbolRefAttr(name))
    if not variable or variable.name != "tosa.variable":
        raise op.invalid(f"refers to @{name}, which is no tosa.variable of this module")
    checks.check_types(op, "value", op.group("value"), [syntax.variable_type(variable)])


dialect.op(
    "variable",
    attributes={
        "sym_name": SYMBOL_NAME,
        "var_shape": attr_of("dense elements", ir.DenseElementsAttr),
        "type": TYPE_ATTR,
        "initial_value": ANY_ATTR.optional(),
    },
    syntax="{sym_name}{attrs} {contents}",
    directives={"contents": syntax.VARIABLE},
)
dialect.op(
    "variable_read",
    results={"value": TENSOR},
    attributes={"name": SYMBOL_NAME},
    traits=[Trait.READS],
    syntax="{name}{attrs} : {value:type}",
    verify=_verify_access,
)
dialect.op(
    "variable_write",
    operands={"value": TENSOR},
    attributes={"name": SYMBOL_NAME},
    syntax="{name}{attrs}, {value} : {value:type}",
    verify=_verify_access,
)
