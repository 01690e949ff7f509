"""The `arith` dialect."""

import operator
from collections.abc import Callable

from spirvana import ir
from spirvana.dialects.arith.folds import FOLDERS, binary_folder
from spirvana.ir import Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import FLAG, AttrKind, keyword_kind
from spirvana.ir.constraints import (
    ANY,
    BOOL,
    FLOAT,
    SIGNLESS,
    SIGNLESS_OR_INDEX,
    Constraint,
    Derived,
    bool_like,
    either,
    elementwise,
)
from spirvana.ir.text.parser import OpState, Parser
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive
from spirvana.scalars.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES

dialect = Dialect("arith")

FASTMATH = dialect.enum(
    "fastmath", ["none", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "fast"], ","
)
OVERFLOW = dialect.enum("overflow", ["none", "nsw", "nuw"], ", ")
ROUNDING_MODES = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]
ATOMIC_KINDS = [
    "addf",
    "addi",
    "andi",
    "assign",
    "maximumf",
    "maxnumf",
    "maxs",
    "maxu",
    "minimumf",
    "minnumf",
    "mins",
    "minu",
    "mulf",
    "muli",
    "ori",
    "xori",
]
FLOAT_LIKE = elementwise(FLOAT)
INTEGER_LIKE = elementwise(SIGNLESS_OR_INDEX)

# Each kind of flag: its attributes, and its syntax.
Flags = tuple[dict[str, AttrKind], str]
NO_FLAGS: Flags = ({}, "")
FAST: Flags = ({"fastmath": FASTMATH.angled.optional(FASTMATH())}, "{? fastmath{fastmath}}")
_MAYBE_FAST: Flags = ({"fastmath": FASTMATH.angled.optional()}, FAST[1])
_WRAP: Flags = (
    {"overflowFlags": OVERFLOW.angled.optional(OVERFLOW())},
    "{? overflow{overflowFlags}}",
)
_EXACT: Flags = ({"isExact": FLAG}, "{? exact{isExact}}")
_ROUNDED: Flags = (
    {"roundingmode": keyword_kind(ROUNDING_MODES, ir.I32).optional(), **_MAYBE_FAST[0]},
    "{? {roundingmode}}" + FAST[1],
)


def check_atomic_kind(op: Operation, number: int, type_: ir.Type) -> None:
    kind = ATOMIC_KINDS[number]
    if kind != "assign" and kind.endswith("f") != FLOAT.accepts(ir.element_type(type_)):
        raise op.invalid(f"cannot apply '{kind}' to {type_}")


def define_uniform(
    owner: Dialect, name: str, operands: str, type_: Constraint, flags: Flags, **fields: object
) -> None:
    """Defines a pure op whose operands have the type of its result."""
    names = operands.split()
    owner.op(
        name,
        operands=dict.fromkeys(names, "result"),
        results={"result": type_},
        attributes=flags[0],
        syntax=", ".join(f"{{{name}}}" for name in names) + flags[1] + "{attrs} : {result:type}",
        **{"traits": [Trait.PURE], **fields},
    )


for _names, _type, _flags, _commutes in [
    ("addi muli", INTEGER_LIKE, _WRAP, True),
    ("subi shli", INTEGER_LIKE, _WRAP, False),
    ("divsi divui shrsi shrui", INTEGER_LIKE, _EXACT, False),
    ("andi ori xori maxsi maxui minsi minui", INTEGER_LIKE, NO_FLAGS, True),
    ("ceildivsi ceildivui floordivsi remsi remui", INTEGER_LIKE, NO_FLAGS, False),
    ("addf mulf maximumf minimumf maxnumf minnumf", FLOAT_LIKE, FAST, True),
    ("subf divf remf", FLOAT_LIKE, FAST, False),
]:
    for _name in _names.split():
        _traits = [Trait.PURE, Trait.COMMUTATIVE] if _commutes else [Trait.PURE]
        define_uniform(
            dialect, _name, "lhs rhs", _type, _flags, traits=_traits, fold=binary_folder(_name)
        )
define_uniform(dialect, "negf", "operand", FLOAT_LIKE, FAST, fold=FOLDERS["negf"])

dialect.op(
    "addui_extended",
    operands={"lhs": "sum", "rhs": "sum"},
    results={"sum": INTEGER_LIKE, "overflow": bool_like("sum")},
    traits=[Trait.PURE, Trait.COMMUTATIVE],
    syntax="{lhs}, {rhs}{attrs} : {sum:type}, {overflow:type}",
)
for _name in ("mulsi_extended", "mului_extended"):
    dialect.op(
        _name,
        operands={"lhs": INTEGER_LIKE, "rhs": "lhs"},
        results={"low": "lhs", "high": "lhs"},
        traits=[Trait.PURE, Trait.COMMUTATIVE],
        syntax="{lhs}, {rhs}{attrs} : {lhs:type}",
    )
for _name, _type, _predicates, _flags in [
    ("cmpi", INTEGER_LIKE, INTEGER_PREDICATES, NO_FLAGS),
    ("cmpf", FLOAT_LIKE, FLOAT_PREDICATES, FAST),
]:
    dialect.op(
        _name,
        operands={"lhs": _type, "rhs": "lhs"},
        results={"result": bool_like("lhs")},
        attributes={"predicate": keyword_kind(_predicates), **_flags[0]},
        traits=[Trait.PURE],
        syntax="{predicate}, {lhs}, {rhs}" + _flags[1] + "{attrs} : {lhs:type}",
        fold=FOLDERS[_name],
    )


def _by_width(relation: Callable[[int, int], bool]) -> Callable[..., bool]:
    return lambda source, result: relation(source.width, result.width)


# What must hold between the element types of a cast, and how to say it.
_CastRule = tuple[Callable[..., bool], str]
_ANY_WIDTH: _CastRule = (lambda *_: True, "")
_WIDER: _CastRule = (_by_width(operator.lt), "the result must be wider")
_NARROWER: _CastRule = (_by_width(operator.gt), "the result must be narrower")
_AS_WIDE: _CastRule = (_by_width(operator.eq), "the widths must be equal")
_ONE_INDEX: _CastRule = (lambda a, b: (a is ir.INDEX) != (b is ir.INDEX), "one side must be index")


def _cast_verifier(rule: _CastRule) -> Callable[[Operation], None]:
    def verify(op: Operation) -> None:
        source, result = op.operands[0].type, op.result.type
        for type_ in (value.type for value in op.operands):
            if ir.with_element(type_, ir.element_type(result)) is not result:
                raise op.invalid(f"cannot cast {type_} to {result}: the shape must stay the same")
        if not rule[0](ir.element_type(source), ir.element_type(result)):
            raise op.invalid(f"cannot cast {source} to {result}: {rule[1]}")

    return verify


def _in_any_container(scalar: Constraint) -> Constraint:
    return elementwise(scalar)._replace(accepts=lambda t: scalar.accepts(ir.element_type(t)))


_FIXED, _NUMBER = elementwise(SIGNLESS), _in_any_container(either(SIGNLESS, FLOAT))
_INDEX_CASTABLE = _in_any_container(SIGNLESS_OR_INDEX)
for _names, _source, _result, _rule, _flags in [
    ("extsi extui", _FIXED, _FIXED, _WIDER, NO_FLAGS),
    ("trunci", _FIXED, _FIXED, _NARROWER, _WRAP),
    ("extf", FLOAT_LIKE, FLOAT_LIKE, _WIDER, _MAYBE_FAST),
    ("truncf", FLOAT_LIKE, FLOAT_LIKE, _NARROWER, _ROUNDED),
    ("sitofp uitofp", _FIXED, FLOAT_LIKE, _ANY_WIDTH, NO_FLAGS),
    ("fptosi fptoui", FLOAT_LIKE, _FIXED, _ANY_WIDTH, NO_FLAGS),
    ("index_cast index_castui", _INDEX_CASTABLE, _INDEX_CASTABLE, _ONE_INDEX, NO_FLAGS),
    ("bitcast", _NUMBER, _NUMBER, _AS_WIDE, NO_FLAGS),
]:
    for _name in _names.split():
        dialect.op(
            _name,
            operands={"in": _source},
            results={"out": _result},
            attributes=_flags[0],
            traits=[Trait.PURE],
            syntax="{in}" + _flags[1] + "{attrs} : {in:type} to {out:type}",
            verify=_cast_verifier(_rule),
            fold=FOLDERS[_name],
        )


for _name, _rule, _flags in [("extf", _WIDER, _MAYBE_FAST), ("truncf", _NARROWER, _ROUNDED)]:
    dialect.op(
        f"scaling_{_name}",
        operands={"in": FLOAT_LIKE, "scale": FLOAT_LIKE},
        results={"out": FLOAT_LIKE},
        attributes=_flags[0],
        traits=[Trait.PURE],
        syntax="{in}, {scale}" + _flags[1] + "{attrs} : {in:type}, {scale:type} to {out:type}",
        verify=_cast_verifier(_rule),
    )


def _parse_select_types(parser: Parser, state: OpState) -> None:
    first = parser.type()
    condition, result = (first, parser.type()) if parser.accept(",") else (ir.I1, first)
    state.types |= {"condition": [condition], "result": [result]}


def _show_select_types(_: Printer, op: Operation) -> str:
    condition = op.operands[0].type
    return str(op.result.type) if condition is ir.I1 else f"{condition}, {op.result.type}"


def _verify_select(op: Operation) -> None:
    shaped = ir.with_element(op.result.type, ir.I1)
    if op.operands[0].type not in (ir.I1, shaped):
        raise op.invalid(f"needs a condition that is i1, or has the shape of {op.result.type}")


dialect.op(
    "select",
    operands={"condition": elementwise(BOOL), "true_value": "result", "false_value": "result"},
    results={"result": ANY},
    traits=[Trait.PURE],
    syntax="{condition}, {true_value}, {false_value}{attrs} : {types}",
    directives={"types": Directive(_parse_select_types, _show_select_types)},
    verify=_verify_select,
    fold=FOLDERS["select"],
)

_NUMBERS = (ir.IntegerAttr, ir.FloatAttr, ir.DenseElementsAttr, ir.DenseResourceAttr)


def _verify_constant(op: Operation) -> None:
    type_ = op.result.type
    if isinstance(type_, ir.IntegerType) and type_.signedness:
        raise op.invalid(f"must give a signless integer, not {type_}")


dialect.op(
    "constant",
    results={"result": Derived(lambda known: ir.attribute_type(known["value"]))},
    attributes={
        "value": AttrKind("a number or an array of them", lambda a: isinstance(a, _NUMBERS))
    },
    traits=[Trait.PURE, Trait.CONSTANT],
    syntax="{attrs} {value}",
    verify=_verify_constant,
)


def materialize(value: ir.Attribute, type_: ir.Type) -> Operation | None:
    signed = isinstance(type_, ir.IntegerType) and type_.signedness
    if signed or not isinstance(value, _NUMBERS) or value.type is not type_:
        return None
    return Operation("arith.constant", (), [type_], {"value": value})


dialect.materialize = materialize
