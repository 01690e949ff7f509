"""The instructions of GLSL.std.450 and OpenCL.std that MLIR has."""

from spirvana.dialects.spirv.constraints import (
    FLOAT,
    FLOAT32,
    FLOATS,
    INT32,
    INTEGER,
    INTEGERS,
    POINTER,
    STRUCT,
    TYPE,
    integers,
    lanes_of,
    one_of,
    shape_of,
    vector_of,
)
from spirvana.dialects.spirv.ops.common import PURE, OpFamily, same_shape
from spirvana.dialects.spirv.types import StructType
from spirvana.ir import F16, F32, Operation, element_type
from spirvana.ir.constraints import Constraint

family = OpFamily()

_SHORT_FLOATS = lanes_of(one_of("a float (f16 or f32)", F16, F32))
_EXPONENTS = lanes_of(integers((32,)))
_ELEMENTWISE_SYNTAX = {
    1: "{x} : {x:type}{attrs}",
    2: "{x}, {y}{attrs} : {x:type}",
    3: "{x}, {y}, {z}{attrs} : {x:type}",
}


def _define_elementwise(prefix: str, names: str, arity: int, type_: Constraint) -> None:
    family.define(
        " ".join(f"{prefix}.{name}" for name in names.split()),
        operands={"x": type_, **dict.fromkeys("yz"[: arity - 1], "x")},
        results={"result": "x"},
        traits=PURE,
        syntax=_ELEMENTWISE_SYNTAX[arity],
    )


for _row in (
    ("GL", "Ceil FAbs FSign Floor Fract InverseSqrt Normalize Round RoundEven Sqrt", 1, FLOATS),
    ("GL", "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan Tanh", 1, _SHORT_FLOATS),
    ("GL", "Exp Exp2 Log Log2", 1, _SHORT_FLOATS),
    ("GL", "FindILsb SAbs SSign", 1, INTEGERS),
    ("GL", "FindSMsb FindUMsb", 1, lanes_of(INT32)),
    ("GL", "Cross FMax FMin Reflect", 2, FLOATS),
    ("GL", "Pow", 2, _SHORT_FLOATS),
    ("GL", "SMax SMin UMax UMin", 2, INTEGERS),
    ("GL", "FClamp Fma", 3, FLOATS),
    ("GL", "SClamp UClamp", 3, INTEGERS),
    ("CL", "acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh", 1, FLOATS),
    ("CL", "ceil erf exp fabs floor log rint round rsqrt sqrt", 1, FLOATS),
    ("CL", "s_abs", 1, INTEGERS),
    ("CL", "atan2 fmax fmin pow", 2, FLOATS),
    ("CL", "s_max s_min u_max u_min", 2, INTEGERS),
    ("CL", "fma mix", 3, FLOATS),
):
    _define_elementwise(*_row)


def _gives_component(op: Operation) -> None:
    wanted = element_type(op.operands[0].type)
    if op.result.type is not wanted:
        raise op.invalid(f"result must be the operand's component type {wanted}")


family.define(
    "GL.Length",
    _gives_component,
    operands={"operand": FLOATS},
    results={"result": FLOAT},
    traits=PURE,
    syntax="{operand}{attrs} : {operand:type} -> {result:type}",
)
family.define(
    "GL.Distance",
    _gives_component,
    operands={"p0": FLOATS, "p1": "p0"},
    results={"result": FLOAT},
    traits=PURE,
    syntax="{p0}, {p1}{attrs} : {p0:type}, {p1:type} -> {result:type}",
)
family.define(
    "GL.FMix",
    operands={"x": FLOATS, "y": "x", "a": "x"},
    results={"result": "x"},
    traits=PURE,
    syntax="{attrs} {x} : {x:type}, {y} : {y:type}, {a} : {a:type} -> {result:type}",
)
family.define(
    "GL.Ldexp",
    same_shape,
    operands={"x": FLOATS, "exp": INTEGERS},
    results={"y": "x"},
    traits=PURE,
    syntax="{attrs} {x} : {x:type}, {exp} : {exp:type} -> {y:type}",
)


def _check_frexp(op: Operation) -> None:
    operand, members = op.operands[0].type, op.result.type_as(StructType).members
    if len(members) != 2:
        raise op.invalid(f"result must be a struct of two members, not {op.result.type}")
    if members[0] is not operand:
        raise op.invalid(f"result's first member must have the operand's type {operand}")
    if not _EXPONENTS.accepts(members[1]):
        raise op.invalid(f"result's second member must be {_EXPONENTS.description}")
    if shape_of(members[1]) != shape_of(operand):
        raise op.invalid(f"needs the same number of components in {operand} and {members[1]}")


for _name, _operand, _result, _checks in (
    ("FrexpStruct", FLOATS, STRUCT, [_check_frexp]),
    ("PackHalf2x16", vector_of(FLOAT32, (2,)), INT32, []),
    ("PackSnorm4x8", vector_of(FLOAT32, (4,)), INT32, []),
    ("UnpackHalf2x16", INT32, vector_of(FLOAT32, (2,)), []),
    ("UnpackSnorm4x8", INT32, vector_of(FLOAT32, (4,)), []),
):
    family.define(
        f"GL.{_name}",
        *_checks,
        operands={"operand": _operand},
        results={"result": _result},
        traits=PURE,
        syntax="{attrs} {operand} : {operand:type} -> {result:type}",
    )

family.define(
    "CL.printf",
    operands={"format": POINTER, "arguments*": TYPE},
    results={"result": INTEGER},
    syntax="{format}{? {arguments}}{attrs} : {format:type}{?, {arguments:type}} -> {result:type}",
)
