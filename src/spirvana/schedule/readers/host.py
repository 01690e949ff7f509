"""Rewrites a function on tensors as host code on memrefs, leaving a place for each kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.dialects import memref
from spirvana.dialects.common import functions
from spirvana.ir import Block, Builder, Operation, Region, TensorType, Value
from spirvana.ir.definition import SEGMENT_SIZES
from spirvana.ir.dominance import postorder
from spirvana.ir.effects import Effect, effect_of
from spirvana.ir.verifier import block_successors
from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.nodes import host
from spirvana.schedule.expr.scalars import predicate_of
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, LazyTensor
from spirvana.schedule.graph.writes import Memory, Owner
from spirvana.schedule.readers import linalg, updates
from spirvana.schedule.readers.destinations import Carried, Destinations
from spirvana.schedule.readers.globals import GlobalTable
from spirvana.schedule.readers.tensor import TENSOR_OPS, require_element, same_shape
from spirvana.schedule.readers.translation import Translation, is_arithmetic, is_scalar

_TENSOR_TYPES = (TensorType, ir.UnrankedTensorType)
# These pass tensors on without looking into them, so they work on buffers as they are.
_FORWARDING = {
    "affine.for",
    "affine.if",
    "affine.yield",
    "arith.select",
    "cf.br",
    "cf.cond_br",
    "cf.switch",
    "func.call",
    "func.return",
    "scf.condition",
    "scf.execute_region",
    "scf.for",
    "scf.if",
    "scf.index_switch",
    "scf.while",
    "scf.yield",
}
_BRANCHES = ("scf.if", "affine.if", "scf.index_switch")

Reader = Callable[[Translation, Operation], Sequence[LazyTensor] | LazyTensor]
"""Translates an op on tensors, and gives its results."""


def has_tensors(op: Operation) -> bool:
    return any(isinstance(value.type, _TENSOR_TYPES) for value in (*op.operands, *op.results))


def needs_kernels(op: Operation) -> bool:
    return op.name.startswith(("linalg.", "ml_program.")) or has_tensors(op)


def convert_signature(function: Operation) -> None:
    signature = functions.signature(function)
    inputs, results = (
        tuple(map(memory.buffer_type, part)) for part in (signature.inputs, signature.results)
    )
    function.attributes["function_type"] = ir.TypeAttr(ir.FunctionType(inputs, results))
    marked = []
    for position, type_ in enumerate(signature.inputs):
        entries = functions.argument_attributes(function, position)
        if isinstance(type_, TensorType):
            entries["spirvana.tensor"] = ir.UNIT
        marked.append(ir.dictionary_attr(entries))
    if inputs != signature.inputs:
        function.attributes["arg_attrs"] = ir.ArrayAttr(tuple(marked))


def _check_elements(op: Operation) -> None:
    for value in (*op.operands, *op.results):
        if not is_scalar(ir.element_type(value.type)):
            raise op.unsupported(f"needs numbers as elements, not those of {value.type}")


def _materialize(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    source, destination = map(t.tensor, op.operands)
    same_shape(t.graph, [source, destination])
    if op.results:
        return [source]
    memory.assign(t.graph, destination, source)
    return ()


def _elementwise(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    operands = [t.tensor(value) for value in op.operands]
    shape = same_shape(t.graph, operands)

    def result(which: int) -> LazyTensor:
        def element(indices: Sequence[Expr]) -> Expr:
            args = [t.graph.read(operand, indices) for operand in operands]
            return t.arithmetic(op, args)[which]

        return t.graph.define(shape, element)

    return [result(which) for which in range(len(op.results))]


def _scatter(t: Translation, op: Operation) -> LazyTensor:
    from spirvana.schedule.readers.scatter import unique_scatter

    return unique_scatter(t, op)


def _tm_tensor(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    from spirvana.schedule.readers.tm_tensor import TM_TENSOR_OPS

    return TM_TENSOR_OPS[op.name](t, op)


_READERS: dict[str, Reader] = {
    **TENSOR_OPS,
    "tensor.insert": updates.insert,
    "tensor.insert_slice": updates.insert_slice,
    "tensor.scatter": _scatter,
    "linalg.softmax": linalg.softmax,
    "bufferization.materialize_in_destination": _materialize,
    "linalg": linalg.structured,
    "tm_tensor": _tm_tensor,
}
"""By the op's name, or else by its dialect's."""


class HostWriter:
    def __init__(self, function: Operation, globals_: GlobalTable) -> None:
        self._function = function
        self._readers = _READERS | {
            "arith.constant": globals_.constant,
            "ml_program.global_load": globals_.load,
            "ml_program.global_load_const": globals_.load,
            "ml_program.global_store": globals_.store,
        }
        self._entry = Block(memory.buffer_type(value.type) for value in function.body.arguments)
        self._blocks = {function.body: self._entry}
        self.graph = Graph(Builder(self._entry, location=function.location))
        self._destinations = Destinations(function)
        self._translation = Translation(self.graph, self._destinations)
        # Where the tensors are that loops and branches update, and so no longer pass on.
        self._homes: dict[Value | tuple[Operation, int], LazyTensor] = {}

    def write(self) -> Graph:
        for position, argument in enumerate(self._entry.arguments):
            self.graph.names[host(argument)] = f"argument {position}"
        region = self._region(self._function.regions[0])
        region.op, self._function.regions = self._function, (region,)
        self.graph.settle()
        return self.graph

    def _region(self, region: Region, renewed: Sequence[Carried] = ()) -> Region:
        """The tensors of `renewed` are in their homes when the region starts."""
        if not region.blocks:
            return Region()
        graph, values = self.graph, self._translation.values
        order = postorder(region.blocks[0], block_successors)[::-1]
        for block in order:
            self._blocks.setdefault(block, Block(self._host_types(block.arguments)))
        learns = graph.learns
        outer = {carried.first: values[carried.first] for carried in renewed}
        for block in order:
            copy = self._blocks[block]
            graph.learns = copy is self._entry
            if block is not order[0]:  # Any other block may have run before this one.
                graph.writes.record(Memory(Owner.UNKNOWN), graph.now)
            with graph.host.inside(copy):
                self._adopt(block.arguments, copy.arguments)
                for carried in renewed:
                    values[carried.first] = memory.renewed(graph, self._homes[carried.holders[0]])
                for op in block.ops:
                    self._translate(op)
        graph.learns = learns
        values.update(outer)
        return Region(self._blocks[block] for block in order)

    def _host_types(self, values: Sequence[Value]) -> list[ir.Type]:
        return [memory.buffer_type(value.type) for value in values if value not in self._homes]

    def _adopt(self, old: Sequence[Value], new: Sequence[Value]) -> None:
        graph, values, given = self.graph, self._translation.values, iter(new)
        for source in old:
            if source in self._homes:
                values[source] = memory.renewed(graph, self._homes[source])
            elif isinstance(source.type, TensorType):
                values[source] = memory.as_tensor(graph, next(given))
            else:
                values[source] = host(next(given))

    def _host_value(self, value: Value) -> Value:
        found = self._translation.values[value]
        if isinstance(found, LazyTensor):
            return memory.as_memref(self.graph, found, value.type)
        return self.graph.host.evaluate(self.graph.canonical(found))

    def _translate(self, op: Operation) -> None:
        graph, translation = self.graph, self._translation
        graph.host.builder.location = op.location
        graph.subject, graph.origins = f"'{op.name}' at {op.location}", {}
        graph.assertions = set()
        if needs_kernels(op):
            _check_elements(op)
        if op.name == "tensor.extract" and op.result.users:
            self._extract(op)
        elif (op.results and translation.pure(op)) or (op.name == "cf.assert" and self._assert(op)):
            pass
        elif reader := self._reader(op):
            made = reader(translation, op)
            tensors = [made] if isinstance(made, LazyTensor) else made
            for result, tensor in zip(op.results, tensors, strict=True):
                if not result.users and any(other.users for other in op.results):
                    tensor.has_assertions = False  # The other result runs the same ones.
                is_number = is_scalar(result.type)
                translation.values[result] = graph.read(tensor, ()) if is_number else tensor
        else:
            self._keep(op)

    def _reader(self, op: Operation) -> Reader | None:
        """For an op that computes on tensors."""
        if not needs_kernels(op):
            return None
        found = self._readers.get(op.name) or self._readers.get(op.name.partition(".")[0])
        if found is None and is_arithmetic(op) and isinstance(op.operands[0].type, TensorType):
            return _elementwise
        return found

    def _extract(self, op: Operation) -> None:
        graph, translation = self.graph, self._translation
        require_element(translation, op.operands[0], op.operands[1:])
        element = translation.extract(op)
        if memory.memory_of(translation.tensor(op.operands[0])):
            # If it is needed after the memory changes, this one element is all that is saved.
            element = graph.read(graph.define((), lambda _: element), ())
        translation.values[op.result] = element

    def _assert(self, op: Operation) -> bool:
        """Drops what must hold, and learns from an assertion that two sizes are equal."""
        graph, condition = self.graph, self._translation.scalar(op.operands[0])
        if (
            predicate_of(condition) == "eq"
            and condition.on_host
            and condition.args[0].type is ir.INDEX
        ):
            graph.subject = f"{op.attr('msg', ir.StringAttr).value} at {op.location}"
            graph.same(condition.args[0], condition.args[1])
            return True
        return bool(condition.constant)

    def _keep(self, op: Operation) -> None:
        """Copies an op to the host code."""
        graph, builder = self.graph, self.graph.host.builder
        if op.name == "bufferization.to_buffer":
            source = self._translation.tensor(op.operands[0])
            if "read_only" not in op.attributes:
                source = memory.copy(graph, source)
            buffer = memory.as_memref(graph, source, op.operands[0].type)
            self._adopt(op.results, [memref.cast(builder, buffer, op.result.type)])
            return
        if op.name not in _FORWARDING and any(map(needs_kernels, op.walk())):
            raise op.unsupported("is not supported on tensors or around linalg ops")
        passed = self._hand_over(op)
        if op.name != "cf.assert":
            graph.settle()
        operands = [self._host_value(value) for value in passed]
        regions = self._forward(op) if op.name in _FORWARDING else self._clone_regions(op)
        attributes = dict(op.attributes)
        if op.name == "affine.for":
            *bounds, _ = op.ints(SEGMENT_SIZES)
            attributes[SEGMENT_SIZES] = ir.i32_array([*bounds, len(operands) - sum(bounds)])
        types, successors = (
            self._host_types(op.results),
            map(self._blocks.__getitem__, op.successors),
        )
        kept = builder.create(op.name, operands, types, attributes, regions, successors)
        self._adopt(op.results, kept.results)

    def _hand_over(self, op: Operation) -> list[Value]:
        """Puts the tensors that are updated in place in their homes. Gives the other operands."""
        translation, at_home = self._translation, set()
        for carried in self._destinations.carried.get(op, ()):
            view = updates.writable(translation, carried.first, carried.holders[-1])
            self._homes.update(dict.fromkeys((*carried.holders, *carried.handovers), view))
            at_home.add(carried.operand)
            # Another tensor that starts as the same one must not get the same home.
            changed = memory.memory_of(view)
            assert changed
            self.graph.writes.record(changed, self.graph.now)
        for position, value in enumerate(op.operands):
            if home := self._homes.get((op, position)):
                memory.assign(self.graph, home, translation.tensor(value))
                at_home.add(position)
        return [value for position, value in enumerate(op.operands) if position not in at_home]

    def _forward(self, op: Operation) -> list[Region]:
        graph, writes = self.graph, self.graph.writes
        if op.name == "func.call":
            writes.record(Memory(Owner.UNKNOWN), graph.now)
        if op.name in _BRANCHES:
            carried = self._destinations.carried.get(op, ())
            return [self._region(region, carried) for region in op.regions]
        start, earlier, first_tensor = graph.now, len(writes.log), len(graph.tensors)
        regions = [self._region(region) for region in op.regions]
        # A write in one step of a loop comes before the reads of the next, and after this one's.
        inner = {tensor.memory for tensor in graph.tensors[first_tensor:] if tensor.memory}
        for changed in dict.fromkeys(writes.log[earlier:]):
            if changed.owner is not Owner.SCHEDULER or changed not in inner:
                writes.record(changed, start)
                writes.record(changed, graph.now)
        return regions

    def _clone_regions(self, op: Operation) -> list[Region]:
        known, ops = self._translation.values, list(op.walk())
        captured = {v: self._host_value(v) for user in ops[1:] for v in user.operands if v in known}
        for inner in ops:
            if effect_of(inner) is Effect.ANY:
                for changed in self._destinations.touched(inner):
                    self.graph.writes.record(changed, self.graph.now)
        return [region.clone(captured) for region in op.regions]
