"""The expressions that are not index arithmetic, and walks over all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

from spirvana.ir import INDEX, Attribute, FloatAttr, IntegerAttr, Type, Value, scalar_attr
from spirvana.ir.dominance import postorder
from spirvana.schedule.expr.algebra import Expr, Var, index

E = TypeVar("E", bound=Expr)


class Const(Expr):
    """`data` is the attribute. Constants of type `index` are polynomials instead."""

    __slots__ = ()
    data: Attribute

    @property
    def constant(self) -> int | None:
        return self.data.value if isinstance(self.data, IntegerAttr) else None


class Host(Expr):
    """A value of the host function: `data` is that value, or its number in a job."""

    __slots__ = ()
    data: Value | int


class Bound(Expr):
    """A value of the kernel being built."""

    __slots__ = ()
    data: Value
    host_computable = False


class Component(Expr):
    """Element `args[1]` of the vector `args[0]`."""

    __slots__ = ()


class Shaped(Protocol):
    """What expressions know of a tensor of the graph."""

    shape: Sequence[Expr]


class JobBuffer(NamedTuple):
    """A buffer of a job. A temporary one has a size, and lives between the job's launches."""

    number: int
    element: Type
    size: Expr | None = None


Source = Shaped | JobBuffer | Expr
"""What is read: a tensor until a job is numbered, then a buffer or a kernel's own memory."""


class Access(Expr):
    __slots__ = ()
    data: Source
    host_computable = False


class Read(Access):
    """The element of the tensor `data` at the indices `args`."""

    __slots__ = ()


class FlatRead(Access):
    """The element of the tensor or buffer `data` at the row-major offset `args[0]`."""

    __slots__ = ()


class Guard(Expr):
    """`args[1] if args[0] else args[2]`, evaluating only the one chosen."""

    __slots__ = ()
    host_computable = False

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return guard(*args)


class Checked(Expr):
    """`args[1]`, after asserting `args[0]` with the message `data`."""

    __slots__ = ()
    data: str
    host_computable = False

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return args[1] if args[0].constant else super().rebuild(args)


class Loop(Expr):
    """An expression that binds variables, the first of which counts its steps."""

    __slots__ = ()
    host_computable = False

    @property
    def bound(self) -> Sequence[Expr]:
        return self.args[:1]

    @property
    def var(self) -> Var:
        assert isinstance(self.args[0], Var)
        return self.args[0]

    def find_free(self) -> frozenset[Var]:
        return super().find_free().difference(self.bound)


class Reduce(Loop):
    """Combines `body` over `var`, in any order, with the op named `data`.

    Combining with `start` any number of times has the effect of doing it once.
    """

    __slots__ = ()
    data: str

    @property
    def start(self) -> Expr:
        return self.args[1]

    @property
    def body(self) -> Expr:
        return self.args[2]

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return args[1] if args[0].args[0].constant == 0 else super().rebuild(args)


class Fold(Loop):
    """Steps through `var` in order, and gives the last value of accumulator number `data`."""

    __slots__ = ()
    data: int

    @property
    def parts(self) -> tuple[Sequence[Expr], Sequence[Expr], Sequence[Expr]]:
        """The accumulators (variables), their first values, and their next values."""
        return self.args[1::3], self.args[2::3], self.args[3::3]

    @property
    def bound(self) -> Sequence[Expr]:
        return (self.var, *self.parts[0])


def source_of(access: Expr) -> Source:
    assert isinstance(access, Access)
    return access.data


def number_of(expr: Expr) -> float | None:
    """The value of an integer or float constant, and None for any other expression."""
    if isinstance(expr, Const) and isinstance(expr.data, IntegerAttr | FloatAttr):
        return expr.data.value
    return None


def constant(value: float, type_: Type) -> Expr:
    return from_attribute(scalar_attr(value, type_))


def from_attribute(attribute: IntegerAttr | FloatAttr) -> Expr:
    if isinstance(attribute, IntegerAttr) and attribute.type is INDEX:
        return index(attribute.value)
    return Const(attribute.type, (), attribute)


def host(value: Value) -> Expr:
    return Host(value.type, (), value)


def accumulator(type_: Type) -> Var:
    return Var(type_, (), object())


def guard(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if condition.constant is not None or then is otherwise:
        return then if condition.constant else otherwise
    return Guard(then.type, (condition, then, otherwise))


def fold(
    var: Var, accumulators: Sequence[Var], firsts: Sequence[Expr], nexts: Sequence[Expr], which: int
) -> Expr:
    """The last value of one accumulator. The loop carries only those that it depends on."""
    needed = [which]
    for number in needed:
        uses = (i for i, other in enumerate(accumulators) if other in nexts[number].free)
        needed += [i for i in uses if i not in needed]
    needed.sort()
    args = [part[i] for i in needed for part in (accumulators, firsts, nexts)]
    return Fold(accumulators[which].type, (var, *args), needed.index(which))


def walk(root: Expr) -> list[Expr]:
    """Each distinct subexpression once, arguments first."""
    return postorder(root, lambda expr: expr.args)


def find(root: Expr, kind: type[E]) -> list[E]:
    return [expr for expr in walk(root) if isinstance(expr, kind)]


def without_totals(root: Expr, totals: Iterable[Reduce]) -> Expr:
    """With an unknown in place of each. It is only good for seeing what else `root` reads."""
    return substitute(root, {}, {total: accumulator(total.type) for total in totals})


def unconditional_parts(root: Expr) -> list[Expr]:
    """Those that no test or assertion protects, and that may therefore be computed early."""

    def evaluated(expr: Expr) -> Sequence[Expr]:
        return expr.args[:1] if isinstance(expr, Guard | Checked) else expr.args

    return list(postorder(root, evaluated))


def unconditional_reads(root: Expr) -> list[FlatRead]:
    return [expr for expr in unconditional_parts(root) if isinstance(expr, FlatRead)]


def rewrite(root: Expr, replace: Callable[[Expr], Expr | None], done: dict[Expr, Expr]) -> Expr:
    """Rebuilds `root`, putting what `replace` returns for a subexpression in its place."""
    result = done.get(root)
    if result is None:
        result = replace(root)
        if result is None:
            args = tuple([rewrite(arg, replace, done) for arg in root.args])
            result = root if args == root.args else root.rebuild(args)
        done[root] = result
    return result


def substitute(root: Expr, values: Mapping[Var, Expr], known: Mapping[Expr, Expr] = {}) -> Expr:
    """Replaces free variables, and the whole subexpressions in `known`."""

    def replace(expr: Expr) -> Expr | None:
        if not known and expr.free.isdisjoint(values):
            return expr
        if isinstance(expr, Loop) and expr.var in values:
            return substitute(expr, {v: e for v, e in values.items() if v is not expr.var}, known)
        return None

    done: dict[Expr, Expr] = {**known}
    done.update(values.items())
    return rewrite(root, replace, done)
