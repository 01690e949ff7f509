"""The `complex` dialect."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects.arith.ops import FAST, FASTMATH, define_uniform
from spirvana.dialects.common.folding import fold_identity
from spirvana.dialects.common.syntax import CAST
from spirvana.ir import Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import attr_of
from spirvana.ir.constraints import COMPLEX, FLOAT, INTEGER, SIGNLESS, Constraint, Derived, either

if TYPE_CHECKING:
    from spirvana.dialects.common.folding import Constants, Folded
    from spirvana.ir.definition import Folder

dialect = Dialect("complex")
dialect.unsupported = ("number",)

_OF_FLOATS = Constraint(
    "a complex number of floats",
    lambda type_: isinstance(type_, ir.ComplexType) and FLOAT.accepts(type_.element),
)
_PART = Derived(lambda known: getattr(known["complex"], "element", None))

for _name in ("add", "sub", "mul", "div", "pow", "atan2"):
    define_uniform(dialect, _name, "lhs rhs", _OF_FLOATS, FAST)
for _name in "conj cos exp expm1 log log1p neg rsqrt sign sin sqrt tan tanh".split():  # noqa: SIM905
    define_uniform(dialect, _name, "complex", _OF_FLOATS, FAST)


def _part_folder(index: int) -> Folder:
    def fold(op: Operation, constants: Constants) -> Folded:
        if isinstance(constants[0], ir.ArrayAttr):
            return [constants[0].values[index]]
        source = op.operands[0].op
        return [source.operands[index]] if source and source.name == "complex.create" else None

    return fold


for _name, _fold in {
    "re": _part_folder(0),
    "im": _part_folder(1),
    "abs": None,
    "angle": None,
}.items():
    dialect.op(
        _name,
        operands={"complex": _OF_FLOATS},
        results={"result": _PART},
        attributes=FAST[0],
        traits=[Trait.PURE],
        syntax="{complex}" + FAST[1] + "{attrs} : {complex:type}",
        fold=_fold,
    )
for _name in ("eq", "neq"):
    dialect.op(
        _name,
        operands={"lhs": _OF_FLOATS, "rhs": "lhs"},
        results={"result": ir.I1},
        traits=[Trait.PURE],
        syntax="{lhs}, {rhs}{attrs} : {lhs:type}",
    )
dialect.op(
    "powi",
    operands={"lhs": "result", "rhs": SIGNLESS},
    results={"result": _OF_FLOATS},
    attributes={"fastmath": FASTMATH.angled.optional()},
    traits=[Trait.PURE],
    syntax="{lhs}, {rhs}" + FAST[1] + "{attrs} : {result:type}, {rhs:type}",
)
dialect.op(
    "create",
    operands={"real": _PART, "imaginary": _PART},
    results={"complex": _OF_FLOATS},
    traits=[Trait.PURE],
    syntax="{real}, {imaginary}{attrs} : {complex:type}",
)


def _verify_constant(op: Operation) -> None:
    part = op.result.type_as(ir.ComplexType).element
    if [ir.attribute_type(item) for item in op.attr("value", ir.ArrayAttr).values] != [part, part]:
        raise op.invalid(f"needs two numbers of type {part}")


dialect.op(
    "constant",
    results={"complex": COMPLEX},
    attributes={"value": attr_of("an array", ir.ArrayAttr)},
    traits=[Trait.PURE, Trait.CONSTANT],
    syntax="{value}{attrs} : {complex:type}",
    verify=_verify_constant,
)


def _verify_bitcast(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    one_complex = COMPLEX.accepts(source) != COMPLEX.accepts(result)
    if source is not result and not (one_complex and ir.byte_size(source) == ir.byte_size(result)):
        raise op.invalid("must cast between a complex number and a scalar of the same width")


dialect.op(
    "bitcast",
    operands={"source": either(COMPLEX, INTEGER, FLOAT)},
    results={"result": either(COMPLEX, INTEGER, FLOAT)},
    traits=[Trait.PURE],
    syntax=CAST,
    verify=_verify_bitcast,
    fold=fold_identity,
)
