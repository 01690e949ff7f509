"""Writes expressions as `arith`, `memref`, `vector` and `scf` ops, each value once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from spirvana import ir
from spirvana.ir import INDEX, Attribute, Block, Builder, Location, Region, Type, Value
from spirvana.schedule.expr.algebra import (
    Clamp,
    Div,
    Expr,
    Mod,
    Size,
    Sum,
    Var,
    index,
    is_nonnegative,
)
from spirvana.schedule.expr.nodes import Bound, Checked, Const, Guard, Host
from spirvana.schedule.expr.scalars import Operator, ScalarOp, signless


class Emitter:
    """Evaluates scalar expressions. Subclasses say what memory and host values are."""

    hoists = False
    """Whether index arithmetic moves out of the loops that it does not depend on."""

    unrolling = "Unroll"
    """The loop control for a short loop."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._builders = [builder]
        self._values: dict[Hashable, Any] = {}
        self._keys: list[list[Hashable]] = [[]]
        self._levels: dict[Value, int] = {}
        self._floor = 0
        self.origins: Mapping[Operator, Location] = {}

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        """What is evaluated in `block` is forgotten after it."""
        self.builder = Builder(block, location=self.builder.location)
        self._builders.append(self.builder)
        self._keys.append([])
        self._levels.update(dict.fromkeys(block.arguments, len(self._builders) - 1))
        yield block
        for key in self._keys.pop():
            self._values.pop(key, None)
        self._builders.pop()
        self.builder = self._builders[-1]

    def confine(self, build: Callable[[], None]) -> None:
        """Lets nothing that `build` computes move out of the current block."""
        outer, self._floor = self._floor, len(self._builders) - 1
        build()
        self._floor = outer

    def remember(self, key: Hashable, value: Value) -> Value:
        self._values[key] = value
        self._keys[self._levels.get(value, 0) if self.hoists else -1].append(key)
        return value

    def recall(self, key: Hashable) -> Value | None:
        return self._values.get(key)

    def create(
        self,
        name: str,
        operands: Sequence[Value] = (),
        types: Sequence[Type] = (),
        attributes: dict[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
    ) -> list[Value]:
        results = self.builder.create(name, operands, types, attributes, regions).results
        for result in results:
            self._levels[result] = len(self._builders) - 1
        return results

    def pure(
        self, name: str, operands: Sequence[Value], type_: Type, **attributes: Attribute
    ) -> Value:
        """An op that is safe to run early."""
        key = (name, *operands, type_, *attributes.values())
        value = self.recall(key)
        if value is None:
            level = len(self._builders) - 1
            if self.hoists:
                levels = [self._levels.get(operand, 0) for operand in operands]
                level = max(self._floor, *levels) if levels else 0
            value = self._builders[level].value(name, operands, type_, **attributes)
            self._levels[value] = level
            self.remember(key, value)
        return value

    def number(self, value: int, type_: Type = INDEX) -> Value:
        return self.pure("arith.constant", (), type_, value=ir.scalar_attr(value, type_))

    def _region(self, types: Sequence[Type], body: Callable[..., Sequence[Value] | None]) -> Region:
        with self.inside(Block(types)) as block:
            self.create("scf.yield", body(*block.arguments) or ())
        return Region([block])

    def branch(
        self,
        condition: Expr,
        then: Callable[[], Sequence[Value] | None],
        otherwise: Callable[[], Sequence[Value] | None] | None = None,
    ) -> Sequence[Value]:
        if condition.constant is not None:
            chosen = then if condition.constant else otherwise
            return (chosen and chosen()) or ()
        test = self.evaluate(condition)
        regions = [self._region((), then), self._region((), otherwise) if otherwise else Region()]
        types = [value.type for value in regions[0].blocks[0].terminator.operands]
        return self.create("scf.if", [test], types, regions=regions)

    def loop(
        self,
        count: Expr | int,
        carried: Sequence[Value],
        body: Callable[[Expr, Sequence[Value]], Sequence[Value] | None],
        unroll: bool = False,
    ) -> Sequence[Value]:
        """`body` gets the step's number and the carried values, and returns their next values."""
        count = index(count)
        if count.constant is not None and count.constant <= 1:
            return (body(index(0), carried) or ()) if count.constant == 1 else carried
        limits = [self.number(0), self.evaluate(count), self.number(1)]
        types = [value.type for value in carried]
        region = self._region([INDEX, *types], lambda i, *rest: body(self.bind(i, count), rest))
        control = ir.EnumAttr("spirv.loop_control", self.unrolling)
        attributes: dict[str, Attribute] = {"loop_control": control} if unroll else {}
        return self.create("scf.for", [*limits, *carried], types, attributes, [region])

    def bind(self, value: Value, extent: Expr | int) -> Var:
        """A variable for an index that is known to lie below `extent`."""
        var = Var(INDEX, (index(extent),), value)
        self.remember(var, value)
        return var

    def evaluate(self, expr: Expr) -> Value:
        return self.recall(expr) or self.remember(expr, self.compute(expr))

    def compute(self, expr: Expr) -> Value:
        match expr:
            case Sum():
                return self._sum(expr)
            case Const() if signless(expr.type) is not expr.type:
                bits = self.number(expr.constant or 0, signless(expr.type))
                return self.pure("builtin.unrealized_conversion_cast", [bits], expr.type)
            case Const():
                name = (
                    "complex.constant"
                    if isinstance(expr.type, ir.ComplexType)
                    else "arith.constant"
                )
                return self.pure(name, (), expr.type, value=expr.data)
            case Div() | Mod():
                return self._division(expr)
            case Clamp():
                operands = [self.evaluate(expr.args[0]), self.evaluate(expr.args[1] - 1)]
                return self.pure("arith.minsi", operands, INDEX)
            case ScalarOp():
                return self.apply(expr, [self.evaluate(arg) for arg in expr.args], lambda t: t)
            case Guard():
                condition, then, otherwise = expr.args
                arms = (lambda: [self.evaluate(then)]), (lambda: [self.evaluate(otherwise)])
                return self.branch(condition, *arms)[0]
            case Checked():
                self.check(expr.args[0], expr.data)
                return self.evaluate(expr.args[1])
            case Size(data=Expr() as size):
                return self.evaluate(size)
            case Host(data=Value() as value) | Bound(data=value):
                return value
        raise AssertionError(f"{type(expr).__name__} has no value here")

    def apply(
        self, expr: ScalarOp, operands: Sequence[Value], shaped: Callable[[Type], Type]
    ) -> Value:
        name, attributes, types, result = expr.data
        if name == "arith.cmpi" or (name == "arith.andi" and expr.type is ir.I1):
            return self.pure(name, operands, shaped(expr.type), **dict(attributes))
        value = self.create(name, operands, [shaped(t) for t in types], dict(attributes))[result]
        if value.op and expr.data in self.origins:
            value.op.location = self.origins[expr.data]
        return value

    def check(self, condition: Expr, message: str) -> None:
        key = (Checked, condition)
        if key not in self._values and not condition.constant:
            self.create(
                "cf.assert", [self.evaluate(condition)], (), {"msg": ir.StringAttr(message)}
            )
            self._values[key] = None
            self._keys[-1].append(key)

    def divisor(self, expr: Expr) -> Value:
        return self.evaluate(expr)

    def _division(self, expr: Div | Mod) -> Value:
        numerator, divisor = expr.args
        operands = [self.evaluate(numerator), self.divisor(divisor)]
        if is_nonnegative(numerator):
            return self.pure(
                "arith.divui" if isinstance(expr, Div) else "arith.remui", operands, INDEX
            )
        quotient = self.pure("arith.floordivsi", operands, INDEX)
        if isinstance(expr, Div):
            return quotient
        whole = self.pure("arith.muli", [quotient, operands[1]], INDEX)
        return self.pure("arith.subi", [operands[0], whole], INDEX)

    def _sum(self, expr: Sum) -> Value:
        terms = []
        for monomial, coefficient in expr.terms.items():
            factors = [self.evaluate(atom) for atom in monomial]
            if monomial:
                scale = [self.number(coefficient)] if coefficient != 1 else []
                terms.append(self._chain("arith.muli", scale + factors))
        # The constant comes last, so that unrolled copies share the rest.
        total = [self._chain("arith.addi", terms)] if terms else []
        offset = expr.terms.get((), 0)
        return self._chain(
            "arith.addi", total + [self.number(offset)] * (bool(offset) or not terms)
        )

    def _chain(self, name: str, values: list[Value]) -> Value:
        """Outer values are combined first, so that their part leaves the loop."""
        result, *rest = sorted(values, key=lambda value: self._levels.get(value, 0))
        for value in rest:
            result = self.pure(name, [result, value], INDEX)
        return result
