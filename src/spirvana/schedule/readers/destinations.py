"""Finds the updates of tensors that may overwrite the old value, before any op is translated.

A *chain* is a series of updates, reshapes and transposes of one tensor. Its memory is free to
change if the chain ends where it began, and nothing else looks at that memory meanwhile:

    %old = ml_program.global_load @cache              // or to_tensor, or a loop's argument
    %new = tensor.insert_slice %row into %old[%n, 0]  // writes one row of @cache
    ml_program.global_store @cache = %new             // does nothing

Whether the old value is dead is no matter of correctness. If it is read later after all, `fusion`
computes those readers, or else a copy, before the write.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects.common.views import slice_of
from spirvana.dialects.linalg import structure
from spirvana.ir import Operation, TensorType, Value
from spirvana.ir.effects import Effect, effect_of
from spirvana.schedule.graph.writes import Memory, Owner

_UPDATED_OPERAND = {
    "tensor.insert_slice": 1,
    "tensor.insert": 1,
    "tensor.scatter": 1,
    "tm_tensor.scatter": 2,
}
_RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape")
_MEMREF_VIEWS = {
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.extract_strided_metadata",
    "memref.reinterpret_cast",
    "memref.reshape",
    "memref.subview",
    "memref.transpose",
    "memref.view",
}
_ALLOCATIONS = ("memref.alloc", "memref.alloca", "gpu.alloc", "bufferization.to_buffer")
_CALLS = ("func.call", "gpu.launch_func")
_TO_TENSOR, _MATERIALIZE = "bufferization.to_tensor", "bufferization.materialize_in_destination"
_LOAD, _STORE = "ml_program.global_load", "ml_program.global_store"


class Chain(NamedTuple):
    """What is known of the chain that ends in some value."""

    origin: Value
    updates: int = 0
    keeps_shape: bool = True
    keeps_order: bool = True  # If not, its end cannot simply take the place of its origin.


class Carried(NamedTuple):
    """A tensor that a loop or a branch only updates. It stays in one buffer, and is not passed."""

    first: Value
    holders: Sequence[Value]  # The block arguments and the result that stand for it.
    handovers: Sequence[tuple[Operation, int]]  # The operands of terminators that pass it on.
    operand: int | None  # Where the op takes `first`. A branch just uses it.


def _is_same_view(first: Value, second: Value) -> bool:
    """Whether equal slices and reshapes of one tensor give both.

    For `cache[layer, 0, at] = row` PyTorch takes `cache[layer]` twice: on the way to the row, and
    again on the way back.
    """
    if first is second:
        return True
    one, other = (value.defined_by("tensor.extract_slice", *_RESHAPES) for value in (first, second))
    if one is None or other is None or one.name != other.name or first.type is not second.type:
        return False
    if one.attributes != other.attributes:
        return False
    pairs = zip(one.operands, other.operands, strict=True)
    return all(_is_same_view(left, right) for left, right in pairs)


def _is_transpose(op: Operation) -> bool:
    if op.name not in ("linalg.transpose", "linalg.generic") or len(op.operands) != 2:
        return False
    if not op.results or not isinstance(op.operands[0].type, TensorType):
        return False
    form = structure(op)
    only_moves = list(form.body.terminator.operands) == [form.body.arguments[0]]
    axes = {ir.AffineDim(axis) for axis in range(len(form.iterators))}
    permutes = all(len(m.results) == len(axes) and set(m.results) == axes for m in form.maps)
    return len(form.inputs) == 1 and only_moves and permutes


class Destinations:
    def __init__(self, function: Operation) -> None:
        self._function = function
        self._memories: dict[Value | str, Memory] = {}
        self._chains: dict[Value, Chain] = {}
        self._previous: dict[Value, Value] = {}
        self._order: dict[Operation, int] = {}
        self._accesses: list[tuple[int, Memory]] = []
        self._free: set[Value] = set()
        self.carried: dict[Operation, list[Carried]] = {}
        self._visit(function)

    def is_free(self, result: Value) -> bool:
        """Whether the update that gives `result` may change the memory that it starts from."""
        return result in self._free

    def is_last_use(self, value: Value, op: Operation) -> bool:
        return all(self._order[user] <= self._order[op] for user in value.users)

    def chain(self, value: Value) -> Chain:
        return self._chains.get(value) or Chain(value)

    def rejoins(self, op: Operation) -> bool:
        """Whether a `tensor.insert_slice` puts an updated slice back where it was taken from."""
        chain = self.chain(op.operands[0])
        taken = chain.origin.defined_by("tensor.extract_slice")
        if taken is None or taken.block is not op.block or not chain.keeps_order:
            return False
        return _is_same_view(taken.operands[0], op.operands[1]) and slice_of(taken) == slice_of(op)

    def global_memory(self, name: ir.SymbolRefAttr) -> Memory:
        return self._memories.setdefault(name.root, Memory(Owner.PROGRAM))

    def memory(self, memref: Value) -> Memory:
        while view := memref.defined_by(*_MEMREF_VIEWS):
            memref = view.operands[0]
        if source := memref.defined_by("memref.get_global"):
            return self.global_memory(source.attr("name", ir.SymbolRefAttr))
        if memref not in self._memories:
            if memref.owner is self._function.body:
                owner = Owner.CALLER
            else:
                owner = Owner.PROGRAM if memref.defined_by(*_ALLOCATIONS) else Owner.UNKNOWN
            is_restrict = any("restrict" in user.attributes for user in memref.users)
            self._memories[memref] = Memory(owner, is_restrict)
        return self._memories[memref]

    def touched(self, op: Operation) -> Iterator[Memory]:
        """The memory that an op may read or write, apart from the ops inside it."""
        if op.name in (_LOAD, _STORE):
            yield self.global_memory(op.attr("global", ir.SymbolRefAttr))
        elif op.name in _CALLS:
            yield Memory(Owner.UNKNOWN)
        else:
            memrefs = ir.MemRefType | ir.UnrankedMemRefType
            operands = [value for value in op.operands if isinstance(value.type, memrefs)]
            if operands and effect_of(op) is not Effect.NONE:
                yield from map(self.memory, operands)

    def _visit(self, op: Operation) -> None:
        for block in (block for region in op.regions for block in region.blocks):
            for inner in block.ops:
                self._visit(inner)
        self._order[op] = len(self._order)
        if op.name in _UPDATED_OPERAND:
            self._link(op.result, op.operands[_UPDATED_OPERAND[op.name]], updates=1)
        elif op.name == "tensor.cast" or op.name in _RESHAPES:
            self._link(op.result, op.operands[0], keeps_shape=op.name not in _RESHAPES)
        elif _is_transpose(op):
            self._link(op.result, op.operands[0], keeps_order=False)
        elif op.name in (_STORE, _MATERIALIZE):
            self._end_in_memory(op)
        elif op.name in ("scf.for", "affine.for", "scf.while", "scf.if"):
            for result in op.results:
                self._carry(op, result)
        self._accesses += [(self._order[op], memory) for memory in self.touched(op)]

    def _link(
        self,
        result: Value,
        old: Value,
        updates: int = 0,
        keeps_shape: bool = True,
        keeps_order: bool = True,
    ) -> None:
        before = self.chain(old)
        self._previous[result] = old
        self._chains[result] = Chain(
            before.origin,
            before.updates + updates,
            before.keeps_shape and keeps_shape,
            before.keeps_order and keeps_order,
        )

    def _free_chain(self, value: Value, start: Value | None = None) -> None:
        while value in self._previous and value is not start and value not in self._free:
            self._free.add(value)
            if (op := value.defined_by("tensor.insert_slice")) and self.rejoins(op):
                self._free_chain(op.operands[0])
            value = self._previous[value]

    def _end_in_memory(self, store: Operation) -> None:
        load = self.chain(store.operands[0]).origin.defined_by(_LOAD, _TO_TENSOR)
        if load is None or load.block is not store.block or load.operands != store.operands[1:]:
            return
        (memory,) = self.touched(load)
        if list(self.touched(store)) != [memory]:
            return
        since = bisect_right(self._accesses, self._order[load], key=lambda access: access[0])
        if not any(memory.may_alias(other) for _, other in self._accesses[since:]):
            self._free_chain(store.operands[0])

    def _carry(self, op: Operation, result: Value) -> None:
        if not isinstance(result.type, TensorType):
            return
        find = {"scf.if": self._through_branch, "scf.while": self._through_while}
        carried = find.get(op.name, self._through_for)(op, result)
        if carried is None:
            return
        passed = [terminator.operands[position] for terminator, position in carried.handovers]
        chains = [self.chain(value) for value in passed]
        keeps_shape = result.type.is_static or all(chain.keeps_shape for chain in chains)
        keeps_order = all(chain.keeps_order for chain in chains)
        if keeps_shape and keeps_order and any(chain.updates for chain in chains):
            self.carried.setdefault(op, []).append(carried)
            self._link(result, carried.first, updates=1)
            for value in passed:
                self._free_chain(value, carried.first)

    def _through_for(self, op: Operation, result: Value) -> Carried | None:
        from_end = result.index - len(op.results)
        argument, terminator = op.body.arguments[from_end], op.body.terminator
        if self.chain(terminator.operands[result.index]).origin is not argument:
            return None
        operand = len(op.operands) + from_end
        return Carried(
            op.operands[operand], [argument, result], [(terminator, result.index)], operand
        )

    def _through_while(self, op: Operation, result: Value) -> Carried | None:
        before, after = (region.blocks[0] for region in op.regions)
        tested = self.chain(before.terminator.operands[1 + result.index]).origin
        if tested.owner is not before or tested.type is not result.type:
            return None
        argument = after.arguments[result.index]
        if self.chain(after.terminator.operands[tested.index]).origin is not argument:
            return None
        handovers = [(before.terminator, 1 + result.index), (after.terminator, tested.index)]
        holders = [tested, argument, result]
        return Carried(op.operands[tested.index], holders, handovers, tested.index)

    def _through_branch(self, op: Operation, result: Value) -> Carried | None:
        """Both arms must start from the same tensor."""
        terminators = [region.blocks[0].terminator for region in op.regions]
        starts = set()
        for terminator in terminators:
            value = terminator.operands[result.index]
            while value in self._previous and value.op and value.op.block is terminator.block:
                value = self._previous[value]
            starts.add(value)
        first = starts.pop()
        is_taken = any(first is other.first for other in self.carried.get(op, ()))
        if starts or is_taken or first.type is not result.type:
            return None
        return Carried(first, [result], [(each, result.index) for each in terminators], None)
