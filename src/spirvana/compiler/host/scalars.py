"""Scalar and vector values on the host."""

import math

from spirvana import ir
from spirvana.compiler.host.context import (
    Handler,
    HostContext,
    component_type,
    exact_dtype,
    pass_on,
    vector_shape,
)
from spirvana.plan import Apply, Assign, Expr, If
from spirvana.plan.operators import OPERATORS
from spirvana.scalars.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES

_INDEX_OPERATORS = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{
        name + sign: f"{name}{sign}i"
        for name in ("div", "ceildiv", "rem", "max", "min", "shr")
        for sign in "su"
    },
    "floordivs": "floordivsi",
    "casts": "index_cast",
    "castu": "index_castui",
}
_COMPARISONS = ("arith.cmpi", "arith.cmpf", "index.cmp")
_OPERATORS = {
    **{f"{dialect}.{name}": name for dialect in ("arith", "math") for name in OPERATORS},
    **{f"index.{name}": operator for name, operator in _INDEX_OPERATORS.items()},
}


def _operator(op: ir.Operation) -> str:
    if op.name == "index.cmp":
        return f"cmpi.{op.attr('pred', ir.EnumAttr).value}"
    if op.name not in _COMPARISONS:
        return _OPERATORS[op.name]
    predicates = INTEGER_PREDICATES if op.name == "arith.cmpi" else FLOAT_PREDICATES
    predicate = predicates[op.attr("predicate", ir.IntegerAttr).value]
    return f"{op.name.removeprefix('arith.')}.{predicate}"


def computes_exactly(op: ir.Operation) -> bool:
    """False for a type, a rounding or a dynamic position that the plan has no name for."""
    if op.name in ("vector.extract", "vector.insert"):
        return all(position >= 0 for position in op.ints("static_position"))
    if HANDLERS.get(op.name) is not _apply:
        return True
    types = (component_type(value.type) for value in (*op.operands, *op.results))
    return "roundingmode" not in op.attributes and all(map(exact_dtype, types))


def _apply(context: HostContext, op: ir.Operation) -> None:
    count = context.component_count(op.result.type)
    operands = [context.components([operand]) for operand in op.operands]
    # The condition of a select may be a scalar for all components.
    columns = zip(
        *(components * (count // len(components)) for components in operands), strict=True
    )
    dtype, source = (
        context.dtype(component_type(value.type)) for value in (op.result, op.operands[0])
    )
    operand_dtype = None if op.name == "arith.select" or source == dtype else source
    components = [Apply(_operator(op), column, dtype, operand_dtype) for column in columns]
    context.bind(op.results, [context.define(component) for component in components])


def _select(context: HostContext, op: ir.Operation) -> None:
    if not isinstance(op.result.type, ir.MemRefType | ir.UnrankedMemRefType):
        _apply(context, op)
        return
    names = (context.name(),)
    condition, then, otherwise = context.components(op.operands)
    context.emit(If(condition, (Assign(names, (then,)),), (Assign(names, (otherwise,)),)))
    context.bind(op.results, names)


def _constant(context: HostContext, op: ir.Operation) -> None:
    value, count = op.attributes["value"], context.component_count(op.result.type)
    scalars: list[ir.Attribute] = [value]
    if isinstance(value, ir.DenseElementsAttr) and isinstance(value.type, ir.VectorType):
        scalars = [*value.scalars()]
    elif isinstance(value, ir.ArrayAttr):
        scalars = [*value.values]
    components: list[Expr] = [
        x.value for x in scalars if isinstance(x, ir.IntegerAttr | ir.FloatAttr)
    ]
    if not components:
        raise op.unsupported(f"of type {op.result.type} cannot be made on the host")
    context.bind(op.results, components * (count // len(components)))


def _undefined(context: HostContext, op: ir.Operation) -> None:
    context.bind(op.results, [0] * context.component_count(op.result.type))


def _part(op: ir.Operation, vector: ir.Value) -> slice:
    """The components at a static position, which are consecutive in row-major order."""
    shape, position = vector_shape(vector.type), op.ints("static_position")
    start = sum(index * math.prod(shape[axis + 1 :]) for axis, index in enumerate(position))
    return slice(start, start + math.prod(shape[len(position) :]))


def _extract(context: HostContext, op: ir.Operation) -> None:
    context.bind(op.results, context.components(op.operands)[_part(op, op.operands[0])])


def _insert(context: HostContext, op: ir.Operation) -> None:
    value, vector = op.operands
    components = context.components([vector])
    components[_part(op, vector)] = context.components([value])
    context.bind(op.results, components)


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys((*_OPERATORS, *_COMPARISONS), _apply),
    **dict.fromkeys(
        ("arith.constant", "complex.constant", "index.constant", "index.bool.constant"), _constant
    ),
    **dict.fromkeys(
        ("complex.create", "vector.from_elements", "vector.to_elements", "vector.shape_cast"),
        pass_on,
    ),
    "arith.select": _select,
    "vector.extract": _extract,
    "vector.insert": _insert,
    "ub.poison": _undefined,
}
