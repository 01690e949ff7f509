"""The `index` dialect."""

from spirvana import ir
from spirvana.dialects.arith.folds import binary_folder, compare_integers
from spirvana.dialects.common.folding import folder
from spirvana.dialects.common.syntax import CAST
from spirvana.ir import I1, INDEX, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import BOOL_ATTR, integer_kind
from spirvana.ir.constraints import instance_of
from spirvana.scalars.predicates import INTEGER_PREDICATES

dialect = Dialect("index")
PREDICATE = dialect.enum("cmp_predicate", INTEGER_PREDICATES, spaced=True)

_COMMUTATIVE = ["add", "mul", "and", "or", "xor", "maxs", "maxu", "mins", "minu"]
_ORDERED = ["sub", "divs", "divu", "ceildivs", "ceildivu", "floordivs", "rems", "remu"]
for _name in (*_COMMUTATIVE, *_ORDERED, "shl", "shrs", "shru"):
    dialect.op(
        _name,
        operands={"lhs": INDEX, "rhs": INDEX},
        results={"result": INDEX},
        traits=[Trait.PURE, Trait.COMMUTATIVE] if _name in _COMMUTATIVE else [Trait.PURE],
        syntax="{lhs}, {rhs}{attrs}",
        fold=binary_folder(_name + "i"),
    )


def _verify_cast(op: Operation) -> None:
    if (op.operands[0].type is INDEX) == (op.result.type is INDEX):
        raise op.invalid("must cast between index and an integer")


_CASTABLE = instance_of("an integer or index", ir.IntegerType, ir.IndexType)
for _name, _read in (("casts", lambda x: x.signed), ("castu", lambda x: x.unsigned)):
    dialect.op(
        _name,
        operands={"source": _CASTABLE},
        results={"result": _CASTABLE},
        traits=[Trait.PURE],
        syntax=CAST,
        verify=_verify_cast,
        fold=folder(_read),
    )

dialect.op(
    "cmp",
    operands={"lhs": INDEX, "rhs": INDEX},
    results={"result": I1},
    attributes={"pred": PREDICATE.bare},
    traits=[Trait.PURE],
    syntax="{pred}({lhs}, {rhs}){attrs}",
    fold=lambda op, constants: compare_integers(op, constants, op.attr("pred", ir.EnumAttr).value),
)
dialect.op("sizeof", results={"result": INDEX}, traits=[Trait.PURE], syntax="{attrs}")

_CONSTANTS = {INDEX: ("constant", integer_kind(INDEX)), I1: ("bool.constant", BOOL_ATTR)}
for _type, (_name, _kind) in _CONSTANTS.items():
    dialect.op(
        _name,
        results={"result": _type},
        attributes={"value": _kind},
        traits=[Trait.PURE, Trait.CONSTANT],
        syntax="{attrs} {value}",
    )


def _materialize(value: ir.Attribute, type_: ir.Type) -> Operation | None:
    if type_ not in _CONSTANTS:
        return None
    return Operation(f"index.{_CONSTANTS[type_][0]}", (), [type_], {"value": value})


dialect.materialize = _materialize
