"""The state of one translation, and what every handler needs of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count, product
from typing import TYPE_CHECKING, TypeAlias

from spirvana import ir, plan
from spirvana.plan import Apply, Expr, Query, Step

if TYPE_CHECKING:
    from spirvana.compiler.kernels import CompiledKernel

Handler: TypeAlias = Callable[["HostContext", ir.Operation], None]

# Calls are inlined and vectors unrolled, so a short text could ask for any number of steps.
MAX_STEPS = 2_000_000
MAX_COMPONENTS = 65536


def exact_dtype(type_: ir.Type) -> str | None:
    """The plan's name for a scalar type that the host can compute in."""
    name = str(type_).removeprefix("s")
    return name if name in plan.ITEM_SIZES else None


def component_type(type_: ir.Type) -> ir.Type:
    """What a vector or a complex number is made of."""
    element = ir.element_type(type_)
    return element.element if isinstance(element, ir.ComplexType) else element


def vector_shape(type_: ir.Type) -> tuple[int, ...]:
    """A buffer of vectors has the vectors' dimensions after its own."""
    return type_.shape if isinstance(type_, ir.VectorType) else ()


def positions(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return product(*map(range, shape))


class HostContext:
    """Maps each value to its components: one for a scalar or a buffer, and more for a vector."""

    def __init__(
        self,
        entry: ir.Operation,
        kernels: Mapping[ir.Operation, CompiledKernel],
        handlers: Mapping[str, Handler],
    ) -> None:
        self.kernels = kernels
        self.constants: dict[ir.Operation, plan.Constant] = {}
        self.steps: list[Step] = []
        self.call_stack = [entry]
        self.op = entry
        self._handlers = handlers
        self._components: dict[ir.Value, Sequence[Expr]] = {}
        self._numbers = count()
        self._work = 0

    def translate(self, block: ir.Block, arguments: Sequence[Expr] = ()) -> list[Expr]:
        """Emits the block's steps, and returns the components that its terminator passes on."""
        outer = self.op
        if block.region and len(block.region.blocks) > 1:
            raise outer.unsupported("has branches that could not be made structured")
        self.bind(block.arguments, arguments)
        for self.op in block.ops[:-1]:
            if self.op.name not in self._handlers:
                raise self.op.unsupported("cannot run on the host; move it into a kernel")
            self._spend()
            self._handlers[self.op.name](self, self.op)
        self.op = outer
        return self.components(block.terminator.operands)

    @contextmanager
    def nested(self) -> Iterator[list[Step]]:
        """Collects the steps of a branch or a loop body."""
        outer, self.steps = self.steps, []
        yield self.steps
        self.steps = outer

    def emit(self, step: Step) -> None:
        self._spend()
        self.steps.append(step)

    def _spend(self) -> None:
        self._work += 1
        if self._work > MAX_STEPS:
            raise self.op.unsupported(f"takes the host code past the limit of {MAX_STEPS} steps")

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def component_count(self, type_: ir.Type) -> int:
        if isinstance(type_, ir.MemRefType | ir.UnrankedMemRefType):
            return 1
        parts = 2 if isinstance(ir.element_type(type_), ir.ComplexType) else 1
        components = parts * math.prod(vector_shape(type_))
        if components > MAX_COMPONENTS:
            raise self.op.unsupported(
                f"has a vector past the host's limit of {MAX_COMPONENTS:,} elements"
            )
        return components

    def names_for(self, values: Iterable[ir.Value]) -> tuple[str, ...]:
        return tuple(
            self.name() for value in values for _ in range(self.component_count(value.type))
        )

    def bind(self, values: Iterable[ir.Value], components: Sequence[Expr]) -> None:
        """Shares the components out among the values."""
        start = 0
        for value in values:
            end = start + self.component_count(value.type)
            self._components[value], start = components[start:end], end

    def components(self, values: Iterable[ir.Value]) -> list[Expr]:
        return [component for value in values for component in self._components[value]]

    def scalar(self, value: ir.Value) -> Expr:
        return self._components[value][0]

    def buffer(self, value: ir.Value) -> str:
        name = self._components[value][0]
        if not isinstance(name, str):
            raise self.op.unsupported("uses an undefined memref")
        return name

    def assign(self, names: Sequence[str], values: Sequence[Expr]) -> None:
        if names:
            self.emit(plan.Assign(tuple(names), tuple(values)))

    def define(self, expr: Expr) -> str:
        """A variable that holds the expression's present value."""
        name = self.name()
        self.emit(plan.Assign((name,), (expr,)))
        return name

    def add(self, left: Expr, right: Expr) -> Expr:
        if isinstance(left, int) and isinstance(right, int):
            return left + right
        if 0 in (left, right):
            return right if left == 0 else left
        return self.define(Apply("addi", (left, right)))

    def multiply(self, left: Expr, right: Expr) -> Expr:
        if isinstance(left, int) and isinstance(right, int):
            return left * right
        if 1 in (left, right):
            return right if left == 1 else left
        return self.define(Apply("muli", (left, right)))

    def dtype(self, type_: ir.Type) -> str:
        """The plan's name for how a buffer's or a vector's elements are stored."""
        element = ir.element_type(type_)
        element = element.element if isinstance(element, ir.VectorType) else element
        if isinstance(element, ir.IntegerType) and element is not ir.I1:
            element = element.replace(width=8 * ir.byte_size(element))
        name = exact_dtype(element)
        if name is None:
            raise self.op.unsupported(f"uses {type_}, which the host has no array type for")
        return name

    def sizes(self, memref: ir.Value) -> list[Expr]:
        shape = memref.type_as(ir.MemRefType).shape
        return [
            Query(self.buffer(memref), "size", axis) if size == ir.DYNAMIC else size
            for axis, size in enumerate(shape)
        ]

    def strides(self, memref: ir.Value) -> list[Expr]:
        rank = memref.type_as(ir.MemRefType).rank
        queries = (Query(self.buffer(memref), "stride", axis) for axis in range(rank))
        return [self._in_elements(query, memref) for query in queries]

    def offset(self, memref: ir.Value) -> Expr:
        return self._in_elements(Query(self.buffer(memref), "offset"), memref)

    def _in_elements(self, query: Query, memref: ir.Value) -> Expr:
        components = math.prod(vector_shape(ir.element_type(memref.type)))
        return query if components == 1 else Apply("divsi", (query, components))

    def view(
        self,
        source: str,
        type_: ir.Type,
        sizes: Sequence[Expr],
        strides: Sequence[Expr] | None,
        offset: Expr,
    ) -> str:
        """A view of `source`'s allocation as a memref of `type_`; all counts are its elements."""
        inner = vector_shape(ir.element_type(type_))
        components = math.prod(inner)
        if strides is not None:
            inner_strides = [math.prod(inner[axis + 1 :]) for axis in range(len(inner))]
            strides = (*(self.multiply(stride, components) for stride in strides), *inner_strides)
        name, start = self.name(), self.multiply(offset, components)
        self.emit(plan.View(name, source, (*sizes, *inner), strides, start, self.dtype(type_)))
        return name


def pass_on(context: HostContext, op: ir.Operation) -> None:
    """The handler of an op whose results have its operands' components, in order."""
    context.bind(op.results, context.components(op.operands))
