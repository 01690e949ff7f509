"""CHLO: the functions that JAX prints beside StableHLO, which has no op for them."""

from spirvana import ir
from spirvana.dialects.stablehlo import attributes, ops, rules, syntax
from spirvana.ir import Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import I64_ATTR
from spirvana.ir.constraints import TENSOR

dialect = Dialect("chlo")
_DIRECTION = dialect.enum("comparison_direction", ["EQ", "NE", "GE", "GT", "LE", "LT"], spaced=True)
_COMPARISON = "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"
dialect.enum("comparison_type", _COMPARISON.split(), spaced=True)

_UNARY = [
    (TENSOR, "conj square"),
    (ops.INEXACT, "acos acosh asin asinh atan atanh cosh sinh tan"),
    (ops.FLOATS, "bessel_i1e digamma erf erf_inv erfc lgamma is_inf is_neg_inf is_pos_inf"),
]
for _rule, _names in _UNARY:
    for _name in _names.split():
        dialect.op(
            _name,
            operands={"operand": _rule},
            results={"result": TENSOR},
            traits=[Trait.PURE],
            syntax="{operand}{attrs} : {operand:type} -> {result:type}",
            verify=rules.same_shape,
        )
for _name in ("next_after", "polygamma", "zeta", "mulhi"):
    dialect.op(
        _name,
        operands=dict.fromkeys(["lhs", "rhs"], TENSOR if _name == "mulhi" else ops.FLOATS),
        results={"result": TENSOR},
        traits=[Trait.PURE],
        syntax="{lhs}, {rhs}{attrs} : {lhs:type}, {rhs:type} -> {result:type}",
        verify=rules.same_type,
    )

_BROADCASTING = """add subtract multiply divide remainder power maximum minimum and or xor atan2
complex shift_left shift_right_arithmetic shift_right_logical next_after polygamma zeta compare
select"""
BROADCASTING = _BROADCASTING.split()
"""For each of these ops, `chlo.broadcast_…` does the same after broadcasting as NumPy does."""

for _name in BROADCASTING:
    _operands = ["pred", "lhs", "rhs"] if _name == "select" else ["lhs", "rhs"]
    dialect.op(
        f"broadcast_{_name}",
        operands=dict.fromkeys(_operands, TENSOR),
        results={"result": TENSOR},
        attributes={"broadcast_dimensions": attributes.INTEGERS.optional()}
        | ({"comparison_direction": _DIRECTION.bare} if _name == "compare" else {}),
        traits=[Trait.PURE],
        syntax="{all}{attrs} : {signature}",
        directives={"all": syntax.ALL_OPERANDS},
    )


def _verify_top_k(op: Operation) -> None:
    source, count = op.operands[0].type_as(ir.TensorType), op.attr("k", ir.IntegerAttr).value
    if not source.rank or count < 0 or 0 <= source.shape[-1] < count:
        raise op.invalid(f"cannot take {count} elements from each row of {source}")


dialect.op(
    "top_k",
    operands={"operand": TENSOR},
    results={"values": TENSOR, "indices": TENSOR},
    attributes={"k": I64_ATTR},
    traits=[Trait.PURE],
    syntax="({operand}, k = {k}){attrs} : {operand:type} -> ({values:type}, {indices:type})",
    verify=_verify_top_k,
)
