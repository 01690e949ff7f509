"""Lazy tensors, and what is known of their sizes.

A tensor is an expression of its indices. It gets a buffer only if the host code uses its
`storage`, or if `fusion` decides that its readers should not compute it themselves.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.ir import DYNAMIC, I64, INDEX, Builder, Location, MemRefType, Operation, Type, Value
from spirvana.scalars.predicates import INTEGER_PREDICATES
from spirvana.schedule.emitter import Emitter
from spirvana.schedule.expr.algebra import (
    Expr,
    Size,
    Var,
    delinearize,
    index,
    is_nonnegative,
    linearize,
    product,
    variable,
)
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.job import variables_of as variables_of
from spirvana.schedule.expr.nodes import (
    Access,
    Checked,
    FlatRead,
    Loop,
    Read,
    find,
    rewrite,
    substitute,
    walk,
)
from spirvana.schedule.expr.scalars import (
    Operator,
    apply,
    compare,
    is_widening,
    predicate_of,
    to_index,
)
from spirvana.schedule.graph.writes import Memory, Writes

UNDECIDED = "builtin.unrealized_conversion_cast"
"""Holds a tensor's place in the host code, until it becomes an allocation or is erased."""


class LazyTensor:
    """Without a `job` it is in memory already. A `pinned` one is computed where it stands."""

    def __init__(self, shape: Sequence[Expr], element: Type, storage: Value, time: int) -> None:
        self.shape = shape
        self.element = element
        self.storage = storage
        self.time = time  # Its number in the graph, which is the order of the host code.
        self.memory: Memory | None = None  # Of a tensor in memory that can change.
        self.job: Job | None = None
        self.indices: Sequence[Expr] = ()  # For each dimension its variable, or 0 if its size is 1.
        self.reshapes: LazyTensor | None = None
        self.contents: ir.DenseElementsAttr | None = None
        self.contents_were_read = False
        self.is_constant = False  # Whether it is the same in every call.
        self.pinned = False
        self.has_assertions = False  # The program's own, which must run even if nothing reads it.
        self.origins: dict[Operator, Location] = {}

    @property
    def size(self) -> Expr:
        return product(self.shape)

    @property
    def is_needed(self) -> bool:
        """Whether it must be in memory whatever other tensors read, as for the host code."""
        return self.pinned or bool(self.storage.users)

    @property
    def marker(self) -> Operation:
        assert self.storage.op
        return self.storage.op

    def at(self, value: Expr, indices: Sequence[Expr]) -> Expr:
        """`value`, an expression of this tensor's variables, at the given indices."""
        pairs = zip(self.indices, indices, strict=True)
        return substitute(value, {var: given for var, given in pairs if isinstance(var, Var)})


def tensor_of(access: Expr) -> LazyTensor:
    assert isinstance(access.data, LazyTensor)
    return access.data


def indices_of(access: Expr) -> Sequence[Expr]:
    if isinstance(access, Read):
        return access.args
    return delinearize(access.args[0], tensor_of(access).shape)


def slides(access: Expr, step: Var) -> bool:
    """Whether some index moves with both a loop's step and its result, as a window's does."""
    return any(step in at.free and len(at.free) > 1 for at in indices_of(access))


def flat_memref(element: Type) -> MemRefType:
    return MemRefType((DYNAMIC,), element)


def loop_indices(shape: Sequence[Expr]) -> list[Expr]:
    return [index(0) if size.constant == 1 else variable(size) for size in shape]


def moved(indices: Sequence[Expr], axis: int, position: Expr) -> list[Expr]:
    return [*indices[:axis], position, *indices[axis + 1 :]]


class HostEmitter(Emitter):
    before_load: Callable[[], None] | None = None

    def compute(self, expr: Expr) -> Value:
        if not isinstance(expr, Access):
            return super().compute(expr)
        if self.before_load:
            self.before_load()
        tensor = tensor_of(expr)
        offset = expr.args[0] if isinstance(expr, FlatRead) else linearize(expr.args, tensor.shape)
        operands = [tensor.storage, self.evaluate(offset)]
        return self.create("memref.load", operands, [expr.type])[0]

    def divisor(self, expr: Expr) -> Value:
        # The sizes of an empty tensor are computed too, though nothing uses them.
        value = self.evaluate(expr)
        return value if expr.constant else self.pure("arith.maxsi", [value, self.number(1)], INDEX)


class Graph:
    def __init__(self, builder: Builder) -> None:
        self.host = HostEmitter(builder)
        self.host.before_load = self.settle
        self.tensors: list[LazyTensor] = []
        self.writes = Writes()
        self._settled = 0
        self.names: dict[Expr, str] = {}
        self.origins: dict[Operator, Location] = {}
        self.assertions: set[str] = set()  # The messages of those in the op being read.
        self.subject = "the function"  # What messages blame.
        self.learns = True
        """Whether the host code being written always runs, so that what it checks is a fact."""
        self._equal: dict[Expr, Expr] = {}
        self._canonical: dict[Expr, Expr] = {}

    def in_memory(self, shape: Sequence[Expr], storage: Value) -> LazyTensor:
        tensor = LazyTensor(shape, storage.type_as(MemRefType).element, storage, len(self.tensors))
        self.tensors.append(tensor)
        return tensor

    @property
    def now(self) -> float:
        """A time after all the tensors so far, and before the next."""
        return len(self.tensors) - 0.5

    def define(
        self, shape: Sequence[Expr], compute: Callable[[Sequence[Expr]], Expr]
    ) -> LazyTensor:
        shape = [self.canonical(size) for size in shape]
        indices = loop_indices(shape)
        value = compute(indices)
        if isinstance(value, Access) or not find(value, Access):
            return self._define(shape, indices, value)
        if value.type is INDEX:  # A buffer of indices would keep only 32 bits.
            wide = self._define(shape, indices, apply("arith.index_cast", [value], I64))
            indices = loop_indices(shape)
            return self._define(shape, indices, to_index(self.read(wide, indices)))
        if is_widening(value) and not isinstance(value.args[0], Access):
            # A widening cast is a view, so if anything gets a buffer it is the narrow value.
            narrow = self._define(shape, indices, value.args[0])
            return self.define(shape, lambda i: value.rebuild([self.read(narrow, i)]))
        return self._define(shape, indices, value)

    def _define(self, shape: Sequence[Expr], indices: Sequence[Expr], value: Expr) -> LazyTensor:
        tensor = self._add(shape, value.type, indices)
        place = FlatRead(value.type, (linearize(indices, shape),), tensor)
        tensor.job = Job(variables_of(indices), (), (place,), (value,))
        if self.assertions:
            tensor.has_assertions = any(c.data in self.assertions for c in find(value, Checked))
        return tensor

    def update(self, job: Job) -> None:
        """Writes into memory that exists, at this point of the host code."""
        tensor = self._add((), job.value.type, ())
        tensor.job, tensor.pinned = job, True
        for place in job.places:
            if memory := tensor_of(place).memory:
                self.writes.record(memory, tensor.time)

    def _add(self, shape: Sequence[Expr], element: Type, indices: Sequence[Expr]) -> LazyTensor:
        storage = self.host.create(UNDECIDED, (), [flat_memref(element)])[0]
        tensor = LazyTensor(shape, element, storage, len(self.tensors))
        tensor.indices, tensor.origins = indices, self.origins
        self.tensors.append(tensor)
        return tensor

    def read(self, tensor: LazyTensor, indices: Sequence[Expr]) -> Expr:
        """Fills, shapes and constants are seen through at once, since sizes can depend on them."""
        is_fixed = all(position.constant is not None for position in indices)
        if tensor.job and not tensor.pinned and (is_fixed or not tensor.job.value.free):
            value = tensor.job.value
            if not any(isinstance(part, Access | Loop) for part in walk(value)):
                return tensor.at(value, indices)
        return Read(tensor.element, tuple(indices), tensor)

    def lasts_until(self, tensor: LazyTensor, later: LazyTensor) -> bool:
        """Whether the memory that a lazy tensor reads is still the same where `later` stands."""
        assert tensor.job
        memories = [tensor_of(read).memory for read in find(tensor.job.value, Access)]
        return all(self.writes.next(each, tensor.time) > later.time for each in memories if each)

    def canonical(self, expr: Expr) -> Expr:
        """Spells equal sizes alike."""
        return rewrite(expr, self.replacement, self._canonical) if self._equal else expr

    def replacement(self, expr: Expr) -> Expr | None:
        return self.canonical(self._equal[expr]) if expr in self._equal else None

    def _learn(self, expr: Expr, equal: Expr) -> None:
        if self.learns:
            self._equal[expr] = equal
            self._canonical = {}

    def size(self, expr: Expr) -> Expr:
        """`expr` as the size of a dimension."""
        expr = self.canonical(expr)
        if expr.on_host and is_nonnegative(expr):
            return expr
        self.require(
            "sge", expr, index(0), f"{self.describe(expr)} is {{}}, which is less than {{}}"
        )
        size = Size(INDEX, (), expr)
        self.names[size] = self.describe(expr)
        if expr.constant is None:
            self._learn(expr, size)
        return size

    def describe(self, size: Expr) -> str:
        if size in self.names:
            return self.names[size]
        sources = [self.names[part] for part in find(size, Size) if part in self.names]
        return f"a size that follows from {' and '.join(sources)}" if sources else "a size"

    def same(self, first: Expr, second: Expr, roles: Sequence[str] = ("", "")) -> Expr:
        """Requires two sizes to be equal. `roles` name those that no argument gives."""
        if first is second:
            return first
        names = [
            role if role and size not in self.names else self.describe(size)
            for size, role in zip((first, second), roles, strict=True)
        ]
        self.require("eq", first, second, f"{names[0]} is {{}}, but {names[1]} is {{}}")
        return second if second.constant is not None else first

    def require(self, predicate: str, left: Expr, right: Expr, message: str) -> None:
        """Checks a comparison of sizes on the host. The two `{}` of `message` show them."""
        left, right = self.canonical(left), self.canonical(right)
        condition = compare(predicate, left, right)
        if condition.constant or self.host.recall((Graph, condition)):
            return
        operands = [self.host.evaluate(left), self.host.evaluate(right)]
        number = ir.integer_attr(INTEGER_PREDICATES.index(predicate))
        test = self.host.pure("arith.cmpi", operands, ir.I1, predicate=number)
        subject = self.subject.replace("{}", "{ }")
        text = ir.StringAttr(f"{subject}: {message}")
        self.host.create("cf.assert", [test], (), {"msg": text, "spirvana.size_check": ir.UNIT})
        self.host.remember((Graph, condition), test)
        if predicate_of(condition) == "eq":
            self._learn_zero(left - right)

    def _learn_zero(self, difference: Expr) -> None:
        # Only the newest size may be replaced: the others exist wherever it does.
        newest = max(difference.args or (difference,), key=lambda atom: atom.serial)
        sign = difference.terms.get((newest,))
        if isinstance(newest, Size) and sign in (1, -1):
            rest = newest - difference * (sign or 0)
            if newest not in walk(rest) and is_nonnegative(rest):
                self._learn(newest, rest)

    def settle(self) -> None:
        """Applies what was learnt to the tensors that were defined since the last call.

        Call it wherever the host may wait for kernels: those must not rely on a later check.
        """
        first, self._settled = self._settled, len(self.tensors)
        for tensor in self.tensors[first:]:
            if self._equal:
                tensor.shape = [self.canonical(size) for size in tensor.shape]
                tensor.indices = [self.canonical(position) for position in tensor.indices]
                tensor.job = tensor.job and tensor.job.rewrite(self.canonical)
            # Its kernel goes after the checks, since a runtime may start it at once.
            if tensor.job and tensor.marker.block is self.host.builder.block:
                self.host.builder.insert(tensor.marker.detach())
