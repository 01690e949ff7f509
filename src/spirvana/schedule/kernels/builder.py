"""Builds one `gpu.func`. An expression that depends on a component variable becomes a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from spirvana import ir
from spirvana.ir import INDEX, Attribute, Block, Builder, Location, Type, Value, VectorType
from spirvana.schedule.emitter import Emitter
from spirvana.schedule.expr.algebra import Expr, Var, index
from spirvana.schedule.expr.job import aligned_start, component_of, has_wide_access, width_of
from spirvana.schedule.expr.nodes import (
    Bound,
    Checked,
    Component,
    Const,
    FlatRead,
    Fold,
    Guard,
    JobBuffer,
    Loop,
    Reduce,
    Source,
    find,
    source_of,
    substitute,
    walk,
)
from spirvana.schedule.expr.scalars import (
    ScalarOp,
    all_of,
    apply,
    compare,
    is_op,
    less,
    predicate_of,
)
from spirvana.target import Target

Case = TypeVar("Case")

_MOST_UNROLLED_STEPS = 16
_NARROW_SUBGROUP = 8
_X, _Z = (ir.EnumAttr("gpu.dim", axis, True) for axis in "xz")
_WORKGROUP = ir.EnumAttr("gpu.address_space", "workgroup")


def is_narrow(target: Target) -> bool:
    """Subgroups this small mean a CPU, on which long code gains nothing and takes long to build."""
    return target.subgroup_size is not None and target.subgroup_size <= _NARROW_SUBGROUP


def as_expr(value: Value, component: Var | None) -> Expr:
    """The expression that evaluates to `value`."""
    whole = Bound(value.type, (), value)
    if isinstance(value.type, VectorType) and component:
        return Component(value.type.element, (whole, component))
    return whole


class KernelBuilder(Emitter):
    """`parameters` gains each buffer and each host value as it is first used."""

    hoists = True

    def __init__(self, target: Target, threads: int, location: Location) -> None:
        self.body = Block()
        super().__init__(Builder(self.body, location=location))
        self.target = target
        self.unrolling = "DontUnroll" if is_narrow(target) else "Unroll"
        self.threads = threads
        self.first_group = index(0)  # Where several jobs share a launch, that of the current one.
        self.parameters: dict[JobBuffer | Expr, Value] = {}
        self.attributes: dict[str, Attribute] = {}
        self._workgroup_memory: dict[tuple[str, Type], Value] = {}

    def finish(self, name: str) -> ir.Operation:
        self.create("gpu.return")
        buffers_first = sorted(self.parameters, key=lambda key: not isinstance(key, JobBuffer))
        self.parameters = {key: self.parameters[key] for key in buffers_first}
        self.body.arguments = [*self.parameters.values(), *self._workgroup_memory.values()]
        for position, argument in enumerate(self.body.arguments):
            argument.index = position
        signature = ir.FunctionType(tuple(value.type for value in self.parameters.values()), ())
        attributes = self.attributes | {
            "sym_name": ir.StringAttr(name),
            "function_type": ir.TypeAttr(signature),
            "gpu.kernel": ir.UNIT,
            "known_block_size": ir.i32_array((self.threads, 1, 1)),
            "workgroup_attributions": ir.integer_attr(len(self._workgroup_memory)),
        }
        regions = [ir.Region([self.body])]
        return ir.Operation("gpu.func", (), (), attributes, regions, (), self.builder.location)

    def group(self, groups: Expr) -> Expr:
        if groups.constant == 1:
            return index(0)
        number = as_expr(self.pure("gpu.block_id", (), INDEX, dimension=_X), None)
        return self.bind(self.evaluate(number - self.first_group), groups)

    def thread(self) -> Expr:
        value = self.pure("gpu.thread_id", (), INDEX, dimension=_X)
        return self.bind(value, self.threads)

    def thread_by_subgroup(self, size: int) -> Expr:
        """A numbering in which each run of `size` threads is a subgroup; `thread` may not be."""
        self.attributes["spirvana.subgroup_size"] = ir.integer_attr(size, ir.I32)
        subgroup = self.bind(self.pure("gpu.subgroup_id", (), INDEX), self.threads // size)
        return subgroup * size + self.bind(self.pure("gpu.lane_id", (), INDEX), size)

    def shared(self, size: int, element: Type, name: str = "") -> Expr:
        """An array in workgroup memory, to be the `data` of a `FlatRead`.

        Calls with the same size, element and name give the same array.
        """
        type_ = ir.MemRefType((size,), element, None, _WORKGROUP)
        if (name, type_) not in self._workgroup_memory:
            self._workgroup_memory[name, type_] = self.body.add_argument(type_)
        return as_expr(self._workgroup_memory[name, type_], None)

    def rolled_loop(
        self,
        count: Expr | int,
        carried: Sequence[Value],
        body: Callable[[Expr, Sequence[Value]], Sequence[Value] | None],
    ) -> Sequence[Value]:
        """A loop with a long body, whose copies would not fit in the instruction cache."""
        before = self.builder.block.last
        results = self.loop(count, carried, body)
        loop = self.builder.block.last
        if loop and loop is not before and index(count).constant not in (0, 1):
            loop.attributes["loop_control"] = ir.EnumAttr("spirv.loop_control", "DontUnroll")
        return results

    def carry(self, value: Expr, component: Var | None, packed: Type | None) -> Value:
        """A vector, which is cast to `packed` before it leaves any branch.

        A branch that yields 16-bit components makes the driver take them apart and join them again.
        """
        if packed is None:
            return self.vector(value, component)
        if isinstance(value, Guard):
            condition, then, otherwise = value.args
            if component not in (condition := same_in_all_components(condition)).free:
                return self.branch(
                    condition,
                    lambda: [self.carry(then, component, packed)],
                    lambda: [self.carry(otherwise, component, packed)],
                )[0]
        return self.create("vector.bitcast", [self.vector(value, component)], [packed])[0]

    def switch(self, number: Expr, cases: Sequence[Case], run: Callable[[Case], None]) -> None:
        """Runs the case of this number. Unrolling the loop around it leaves no test behind."""
        for position, case in enumerate(cases):
            self.branch(compare("eq", number, position), partial(run, case))

    def barrier(self) -> None:
        """Threads share only workgroup memory, so none has to wait here for its stores."""
        self.attributes["spirvana.disjoint_writes"] = ir.UNIT
        self.create("gpu.barrier")

    def unknown_zero(self) -> Expr:
        """An index that is always 0, since grids have one layer. A driver cannot know that."""
        return as_expr(self.pure("gpu.block_id", (), INDEX, dimension=_Z), None)

    def zero_after(self, words: Sequence[Expr]) -> Expr:
        """An `i32` zero that is not ready until these values of 32 bits are.

        To save registers, a driver may start some loads only after it has waited for others. If
        the work on all of them needs this zero, they are all under way at once.
        """
        zero = apply("arith.index_cast", [self.unknown_zero()], ir.I32)
        for word in words:
            bits = word if word.type is ir.I32 else apply("arith.bitcast", [word], ir.I32)
            zero = apply("arith.andi", (zero, bits))
        return zero

    def memref(self, buffer: Source) -> Value:
        if isinstance(buffer, JobBuffer):
            return self._parameter(buffer, ir.MemRefType((ir.DYNAMIC,), buffer.element))
        assert isinstance(buffer, Expr)
        return self.evaluate(buffer)

    def _parameter(self, key: JobBuffer | Expr, type_: Type) -> Value:
        if key not in self.parameters:
            self.parameters[key] = self.body.add_argument(type_)
        return self.parameters[key]

    def vector(self, expr: Expr, component: Var | None) -> Value:
        """Evaluates to a vector over `component` even if `expr` is the same in all components."""
        value = self.evaluate(expr)
        if component is None or isinstance(value.type, VectorType):
            return value
        return self.pure("vector.broadcast", [value], VectorType((width_of(component),), expr.type))

    def extract(self, vector: Value, position: int) -> Value:
        element = vector.type_as(VectorType).element
        return self.pure(
            "vector.extract", [vector], element, static_position=ir.i64_array([position])
        )

    def load(self, place: Expr, width: int = 0) -> Value:
        """Reads now, whatever was read before; with `width`, that many aligned elements."""
        operands = [self.memref(source_of(place)), self.evaluate(place.args[0])]
        if not width:
            return self.create("memref.load", operands, [place.type])[0]
        type_ = VectorType((width,), place.type)
        return self.create("vector.load", operands, [type_], _alignment(type_))[0]

    def write(self, place: Expr, value: Value) -> None:
        """Writes a scalar, or a vector to the places of its components."""
        memref, component = self.memref(source_of(place)), component_of(place)
        if component is None:
            self.create("memref.store", [value, memref, self.evaluate(place.args[0])])
        elif has_wide_access(place.type) and (start := aligned_start(place.args[0], component)):
            operands = [value, memref, self.evaluate(start)]
            self.create("vector.store", operands, (), _alignment(value.type_as(VectorType)))
        else:
            for i in range(width_of(component)):
                self.write(substitute(place, {component: index(i)}), self.extract(value, i))

    def store(self, place: Expr, value: Expr, valid: Expr) -> None:
        """Computes and writes `value` where `valid` holds."""
        valid = same_in_all_components(valid)
        component = component_of(valid)
        if component is None:
            self.branch(valid, lambda: self.write(place, self.vector(value, component_of(place))))
            return
        # Idle components repeat another's work, which must not read what that one overwrites.
        if all(load.data != place.data for load in find(value, FlatRead)):
            value = as_expr(self.evaluate(value), component)
        for i in range(width_of(component)):
            self.store(*(substitute(part, {component: index(i)}) for part in (place, value, valid)))

    def store_all(self, places: Sequence[Expr], values: Sequence[Expr], valid: Expr) -> None:
        """Computes all `values`, and then writes them where `valid` holds.

        They must be safe to compute where it does not. That happens outside the branch, so that the
        driver can start the loads of one store before the store ahead of it.
        """
        valid = same_in_all_components(valid)
        written = {source_of(place) for place in places}
        reads = [read for value in values for read in find(value, FlatRead)]
        if written.isdisjoint(map(source_of, reads)):
            values = [as_expr(self.evaluate(value), component_of(value)) for value in values]

        def write() -> None:
            pairs = zip(places, values, strict=True)
            for place, vector in [(p, self.vector(value, component_of(p))) for p, value in pairs]:
                self.write(place, vector)

        component = component_of(valid)
        if component is None:
            self.branch(valid, write)
            return
        for i in range(width_of(component)):
            at = {component: index(i)}
            self.store_all(
                [substitute(place, at) for place in places],
                [substitute(value, at) for value in values],
                substitute(valid, at),
            )

    def compute(self, expr: Expr) -> Value:
        if expr.on_host and not isinstance(expr, Const) and expr.constant is None:
            # Floats are computed here, so that they round as the rest of the tensor does.
            is_float = isinstance(expr.type, ir.FloatType | ir.ComplexType)
            if not ((is_float and isinstance(expr, ScalarOp)) or any(map(_can_fail, walk(expr)))):
                return self._parameter(expr, expr.type)
        component = component_of(expr)
        if isinstance(expr, Reduce):
            return self._reduce(expr, component)
        if isinstance(expr, Fold) and not (component and component in expr.var.free):
            return self._fold(expr, component)
        if component:
            return self._compute_vector(expr, component)
        if isinstance(expr, FlatRead):
            return self.load(expr)
        if isinstance(expr, Component):
            return self.extract(self.evaluate(expr.args[0]), expr.args[1].constant or 0)
        return super().compute(expr)

    def _compute_vector(self, expr: Expr, component: Var) -> Value:
        width = width_of(component)
        if isinstance(expr, Component) and expr.args[1] is component:
            return self.evaluate(expr.args[0])
        if isinstance(expr, FlatRead) and has_wide_access(expr.type):
            start = aligned_start(expr.args[0], component)
            if start:
                return self.load(expr.rebuild([start]), width)
        elif isinstance(expr, Guard | Checked):
            condition = same_in_all_components(expr.args[0])
            if component not in condition.free and isinstance(expr, Checked):
                self.check(condition, expr.data)
                return self.vector(expr.args[1], component)
            if component not in condition.free:
                _, then, otherwise = expr.args
                arms = (
                    (lambda: [self.vector(then, component)]),
                    (lambda: [self.vector(otherwise, component)]),
                )
                return self.branch(condition, *arms)[0]
        elif isinstance(expr, ScalarOp):
            if (uniform := same_in_all_components(expr)) is not expr:
                return self.evaluate(uniform)
            if all(part.type is not INDEX for part in (expr, *expr.args)):
                operands = [self.vector(arg, component) for arg in expr.args]
                return self.apply(expr, operands, lambda element: VectorType((width,), element))
        components = [self.evaluate(substitute(expr, {component: index(i)})) for i in range(width)]
        return self.pure("vector.from_elements", components, VectorType((width,), expr.type))

    def _reduce(self, expr: Reduce, component: Var | None) -> Value:
        def step(position: Expr, totals: Sequence[Value]) -> list[Value]:
            term = substitute(expr.body, {expr.var: position})
            return [self.vector(apply(expr.data, (as_expr(totals[0], component), term)), component)]

        return self.loop(
            expr.var.extent, [self.vector(expr.start, component)], step, _is_short(expr)
        )[0]

    def _fold(self, expr: Fold, component: Var | None) -> Value:
        accumulators, firsts, nexts = expr.parts

        def step(position: Expr, carried: Sequence[Value]) -> list[Value]:
            values = {expr.var: position}
            for var, value in zip(accumulators, carried, strict=True):
                assert isinstance(var, Var)
                values[var] = as_expr(value, component)
            return [self.vector(substitute(update, values), component) for update in nexts]

        starts = [self.vector(first, component) for first in firsts]
        return self.loop(expr.var.extent, starts, step, _is_short(expr))[expr.data]


def _can_fail(expr: Expr) -> bool:
    """The host would refuse what a kernel may never reach, or may compute and then drop."""
    if not isinstance(expr, ScalarOp):
        return False
    name = expr.data.name.partition(".")[2]
    return name.startswith("fpto") or (
        ("div" in name or "rem" in name or name == "ipowi") and not expr.args[-1].constant
    )


def _is_short(loop: Loop) -> bool:
    steps = loop.var.extent.constant
    return steps is not None and steps <= _MOST_UNROLLED_STEPS


def _alignment(type_: VectorType) -> dict[str, Attribute]:
    return {"alignment": ir.integer_attr(type_.count * ir.byte_size(type_.element))}


def same_in_all_components(condition: Expr) -> Expr:
    """Takes the component out of a bounds test whose edge falls between two vectors."""
    component = component_of(condition)
    if component is None or condition.type is not ir.I1:
        return condition
    if is_op(condition, "arith.andi"):
        return all_of(*map(same_in_all_components, condition.args))
    if predicate_of(condition) == "slt" and condition.args[0].type is INDEX:
        margin = (condition.args[0] - condition.args[1]) // width_of(component)
        return condition if component in margin.free else less(margin, 0)
    return condition
