"""Maps the values of a function to tensors and expressions, and translates its scalar ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from spirvana import ir
from spirvana.dialects.common.syntax import mixed
from spirvana.ir import INDEX, Block, Operation, Type, Value
from spirvana.scalars.predicates import INTEGER_PREDICATES
from spirvana.schedule.expr.algebra import Expr, index, variable
from spirvana.schedule.expr.nodes import (
    Checked,
    Const,
    Guard,
    Loop,
    accumulator,
    constant,
    find,
    from_attribute,
    guard,
    walk,
)
from spirvana.schedule.expr.scalars import (
    Operator,
    apply,
    apply_operator,
    pick,
    signless,
    to_index,
    with_sign,
)
from spirvana.schedule.expr.wide_indices import wide_fold
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, LazyTensor
from spirvana.schedule.readers.destinations import Destinations

_SCALAR_DIALECTS = ("arith", "math", "complex", "index")
_SCALAR_TYPES = (ir.IntegerType, ir.IndexType, ir.FloatType, ir.ComplexType)
_SIGN_CAST = "builtin.unrealized_conversion_cast"
_INDEX_OPS = {
    "index.bool.constant": "arith.constant",
    "index.casts": "arith.index_cast",
    "index.castu": "arith.index_castui",
    "index.constant": "arith.constant",
}
_READS = ("tensor.extract", "tensor.dim", "tensor.rank", "memref.load", "memref.dim")
_AFFINE_OPS = {"+": "addi", "*": "muli", "floordiv": "floordivsi", "ceildiv": "ceildivsi"}


def is_scalar(type_: Type) -> bool:
    return isinstance(type_, _SCALAR_TYPES)


def is_arithmetic(op: Operation) -> bool:
    if op.name == _SIGN_CAST and len(op.operands) == len(op.results) == 1:
        source, result = op.operands[0].type, op.result.type
        if isinstance(source, ir.TensorType) and isinstance(result, ir.TensorType):
            is_same_shape = source.shape == result.shape
            return is_same_shape and signless(source.element) is signless(result.element)
        return is_scalar(source) and signless(source) is signless(result)
    return op.name.partition(".")[0] in _SCALAR_DIALECTS and bool(op.results)


def as_arith(op: Operation) -> tuple[str, dict[str, ir.Attribute]]:
    """The name and attributes of an op, with those of the `index` dialect spelt as `arith`'s."""
    if op.name == "index.cmp":
        predicate = INTEGER_PREDICATES.index(op.attr("pred", ir.EnumAttr).value)
        return "arith.cmpi", {"predicate": ir.integer_attr(predicate)}
    if op.name == "index.sizeof":
        return "arith.constant", {"value": ir.integer_attr(64, INDEX)}
    if op.name.startswith("index."):
        return _INDEX_OPS.get(op.name, f"arith.{op.name.removeprefix('index.')}i"), op.attributes
    return op.name, op.attributes


def is_expression(block: Block) -> bool:
    """Whether `Translation.body` can translate it."""

    def is_known(op: Operation) -> bool:
        numbers = op.operands[1:] if op.name in _READS else op.operands
        if not all(is_scalar(value.type) for value in (*numbers, *op.results)):
            return False
        if op.regions:
            has_one_block = all(len(region.blocks) == 1 for region in op.regions)
            is_plain = (
                op.name in _NESTED and bool(op.results) and "unsignedCmp" not in op.attributes
            )
            return (
                has_one_block and is_plain and all(is_expression(r.blocks[0]) for r in op.regions)
            )
        return op.name in _PURE or op.name in _NESTED or op.name == "cf.assert" or is_arithmetic(op)

    return all(map(is_known, block.ops[:-1]))


def zero(type_: Type) -> Expr:
    if isinstance(type_, ir.ComplexType):
        return Const(type_, (), ir.ArrayAttr((ir.scalar_attr(0, type_.element),) * 2))
    return constant(0, type_)


def evaluate_affine(
    expr: ir.AffineExpr, dims: Sequence[Expr], symbols: Sequence[Expr] = ()
) -> Expr:
    if isinstance(expr, ir.AffineBinary):
        left, right = (evaluate_affine(side, dims, symbols) for side in (expr.lhs, expr.rhs))
        if expr.kind == "mod":
            return left % right
        return apply(f"arith.{_AFFINE_OPS[expr.kind]}", (left, right))
    if isinstance(expr, ir.AffineDim | ir.AffineSymbol):
        return (dims if isinstance(expr, ir.AffineDim) else symbols)[expr.position]
    assert isinstance(expr, ir.AffineConstant)
    return index(expr.value)


class Translation:
    def __init__(self, graph: Graph, destinations: Destinations) -> None:
        self.graph = graph
        self.destinations = destinations
        self.values: dict[Value, LazyTensor | Expr] = {}
        self.loops: Sequence[Expr] = ()
        self._checks: list[tuple[Expr, str]] = []

    def scalar(self, value: Value) -> Expr:
        expr = self.values[value]
        assert isinstance(expr, Expr)
        return self.graph.canonical(expr)

    def scalars(self, values: Sequence[Value]) -> list[Expr]:
        return [self.scalar(value) for value in values]

    def mixed(self, op: Operation, dynamic: str, static: str) -> list[Expr]:
        """A list whose entries are attributes or operands, such as a slice's offsets."""
        return [
            index(x) if isinstance(x, int) else self.scalar(x) for x in mixed(op, dynamic, static)
        ]

    def tensor(self, value: Value) -> LazyTensor:
        """A tensor, or what a memref holds now."""
        found = self.values[value]
        if isinstance(found, LazyTensor):
            return found
        return memory.view(
            self.graph, self.graph.host.evaluate(found), self.destinations.memory(value)
        )

    def arithmetic(self, op: Operation, args: Sequence[Expr]) -> list[Expr]:
        """The results of an op of `arith` or its kin, for one element."""
        types = tuple(ir.element_type(result.type) for result in op.results)
        name, given = as_arith(op)
        if name == _SIGN_CAST:
            return [with_sign(args[0], types[0])]
        if name.endswith(".constant"):
            value = given["value"]
            if isinstance(value, ir.IntegerAttr | ir.FloatAttr):
                return [from_attribute(value)]
            return [Const(types[0], (), value)]
        defaults = op.definition.defaults
        attributes = tuple((key, x) for key, x in given.items() if x != defaults.get(key))
        operators = [Operator(name, attributes, types, i) for i in range(len(types))]
        self.graph.origins.update(dict.fromkeys(operators, op.location))
        return [apply_operator(operator, args) for operator in operators]

    def pure(self, op: Operation) -> bool:
        """Translates an op that makes scalars and has no effect; says whether it was one."""
        if not all(is_scalar(result.type) for result in op.results):
            return False
        if op.name in _PURE:
            results = [_PURE[op.name](self, op)]
        elif is_arithmetic(op) and all(is_scalar(operand.type) for operand in op.operands):
            results = self.arithmetic(op, self.scalars(op.operands))
        else:
            return False
        self.values.update(zip(op.results, results, strict=True))
        return True

    def body(self, block: Block, arguments: Sequence[Expr]) -> list[Expr]:
        """What a region that is run for each element yields."""
        self.values.update(zip(block.arguments, arguments, strict=False))
        outer, self._checks = self._checks, list(self._checks)
        for op in block.ops[:-1]:
            if op.name == "cf.assert":
                message = op.attr("msg", ir.StringAttr).value
                self._checks.append((self.scalar(op.operands[0]), message))
                self.graph.assertions.add(message)
            elif op.name in _NESTED:
                self.values.update(zip(op.results, _NESTED[op.name](self, op), strict=True))
            elif not self.pure(op):
                raise op.unsupported("is not supported where it runs for each element of a tensor")
        own, self._checks = self._checks[len(outer) :], outer
        results = self.scalars(block.terminator.operands)
        return [_checked(value, _not_made(value, own)) for value in results]

    def extract(self, op: Operation) -> Expr:
        """The assertions made so far guard the read, since they may be its bounds checks."""
        tensor, indices = self.tensor(op.operands[0]), self.scalars(op.operands[1:])
        return _checked(memory.read(self.graph, tensor, indices), self._checks)


def _checked(value: Expr, checks: Sequence[tuple[Expr, str]]) -> Expr:
    for condition, message in reversed(checks):
        value = value if condition.constant else Checked(value.type, (condition, value), message)
    return value


def _not_made(value: Expr, checks: Sequence[tuple[Expr, str]]) -> Sequence[tuple[Expr, str]]:
    """The checks that computing `value` may not make by itself, in a read that they guard."""
    if not checks or any(isinstance(part, Guard | Loop) for part in walk(value)):
        return checks
    made = {part.args[0] for part in find(value, Checked)}
    return [check for check in checks if check[0] not in made]


def _dim(translation: Translation, op: Operation) -> Expr:
    shape, axis = translation.tensor(op.operands[0]).shape, translation.scalar(op.operands[1])
    if not shape or not 0 <= (axis.constant or 0) < len(shape):
        raise op.invalid(f"asks for a dimension that {op.operands[0].type} does not have")
    return pick(axis, shape)


def _affine(combiner: str) -> Callable[[Translation, Operation], Expr]:
    def translate(translation: Translation, op: Operation) -> Expr:
        map_, args = op.attr("map", ir.AffineMapAttr), translation.scalars(op.operands)
        results = [evaluate_affine(e, args[: map_.dims], args[map_.dims :]) for e in map_.results]
        return reduce(lambda a, b: apply(combiner, (a, b)), results)

    return translate


def _if(translation: Translation, op: Operation) -> list[Expr]:
    if not op.results:
        raise op.unsupported("needs a result where it runs for each element of a tensor")
    then, otherwise = (translation.body(region.blocks[0], ()) for region in op.regions)
    condition = translation.scalar(op.operands[0])
    return [guard(condition, *arms) for arms in zip(then, otherwise, strict=True)]


def _for(translation: Translation, op: Operation) -> list[Expr]:
    if not op.results or "unsignedCmp" in op.attributes:
        raise op.unsupported("needs a result and signed bounds where it runs for each element")
    lower, upper, step, *firsts = translation.scalars(op.operands)
    span = apply("arith.subi", (to_index(upper), to_index(lower)))
    steps = apply("arith.maxsi", (apply("arith.ceildivsi", (span, to_index(step))), index(0)))
    var = variable(steps)
    number = var if lower.type is INDEX else apply("arith.index_cast", (var,), lower.type)
    position = apply("arith.addi", (lower, apply("arith.muli", (number, step))))
    accumulators = [accumulator(first.type) for first in firsts]
    nexts = translation.body(op.body, [position, *accumulators])
    return [wide_fold(var, accumulators, firsts, nexts, i) for i in range(len(firsts))]


_PURE: dict[str, Callable[[Translation, Operation], Expr]] = {
    "tensor.extract": Translation.extract,
    "tensor.dim": _dim,
    "tensor.rank": lambda translation, op: index(len(translation.tensor(op.operands[0]).shape)),
    "linalg.index": lambda translation, op: translation.loops[op.attr("dim", ir.IntegerAttr).value],
    "affine.apply": _affine(""),
    "affine.min": _affine("arith.minsi"),
    "affine.max": _affine("arith.maxsi"),
    "ub.poison": lambda _, op: zero(op.result.type),
}
_NESTED: dict[str, Callable[[Translation, Operation], list[Expr]]] = {
    "scf.if": _if,
    "scf.for": _for,
    "scf.execute_region": lambda translation, op: translation.body(op.body, ()),
    "memref.load": lambda translation, op: [translation.extract(op)],
    "memref.dim": lambda translation, op: [_dim(translation, op)],
}
