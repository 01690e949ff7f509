"""`lift-cf-to-scf`: makes any control-flow graph structured, irreducible ones too.

A variable, the *label*, holds the number of the block to run next. The blocks are laid out in
topological order, each under `scf.if label == its number`, and a branch only sets the label. Each
cycle becomes an `scf.while` that repeats while the label names one of its entries. The test is left
out where the label can have only one value, as at the join after a diamond.

      cf.cond_br %c, ^one, ^two(%x : i32)        %label = arith.select %c, %1, %2
    ^one:                                        %is_one = arith.cmpi eq, %label, %1
      %y = arith.muli %x, %x                     %r = scf.if %is_one {
      cf.br ^two(%y : i32)                  →      %y = arith.muli %x, %x
    ^two(%r: i32):                                 scf.yield %y
      return %r                                  } else { scf.yield %x }
                                                 return %r

No block is copied, so the output's size is linear. Invocations that part at a branch meet again at
the first block that both reach, which barriers and subgroup operations rely on.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spirvana.dialects import arith, cf, scf
from spirvana.ir import (
    I32,
    Block,
    Builder,
    Operation,
    Region,
    Type,
    Value,
)
from spirvana.ir.dominance import postorder
from spirvana.ir.limits import MAX_NESTING

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Hashable, Sequence

BRANCHES = ("cf.br", "cf.cond_br", "cf.switch")
_UNREACHABLE = "ub.unreachable"
_LABEL = "label"


class _Cycle(NamedTuple):
    entries: list[Block]
    body: list[Block | _Cycle]


class _Edge(NamedTuple):
    """Taken if `condition` holds, or without one, if no other is."""

    condition: Value | None
    target: Block | None  # None leaves the region.
    operands: Sequence[Value]


def run(module: Operation) -> None:
    for op in list(module.walk()):
        for region in op.regions:
            ends = [block.last.name for block in region.blocks if block.last]
            has_branches = any(name in BRANCHES or name == _UNREACHABLE for name in ends)
            if has_branches and not op.name.startswith("spirv.mlir"):
                _Structurizer(op, region).run()


def _successors(block: Block) -> Sequence[Block]:
    return block.terminator.successors


def _components(blocks: Sequence[Block], entries: Collection[Block]) -> list[list[Block]]:
    """The strongly connected components in topological order, without edges to `entries`."""
    inside = set(blocks).difference(entries)
    forward: dict[Block | None, list[Block]] = {
        block: [target for target in _successors(block) if target in inside] for block in blocks
    }
    backward: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for target in forward[block]:
            backward[target].append(block)
    forward[None] = list(reversed(blocks))
    # Kosaraju's algorithm, from a root that leads to every block.
    remaining, components = set(blocks), []
    for start in reversed(postorder(None, forward.__getitem__)):
        if start is not None and start in remaining:
            members = postorder(start, lambda b: [p for p in backward[b] if p in remaining])
            remaining.difference_update(members)
            components.append(members[::-1])
    return components


class _Structurizer:
    """Emits one region's blocks in order, as a program with variables that is put in SSA form.

    `variables` holds each variable's value at the point being emitted. What a guarded block or a
    loop assigns becomes the results of its `scf.if` or `scf.while`.
    """

    def __init__(self, owner: Operation, region: Region) -> None:
        self.owner = owner
        self.region = region
        self.blocks = postorder(region.blocks[0], _successors)[::-1]
        self.numbers: dict[Block | None, int] = {b: i for i, b in enumerate([*self.blocks, None])}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for target in _successors(block):
                self.predecessors[target].append(block)
        self.entry = Block(argument.type for argument in region.blocks[0].arguments)
        self.builder = Builder(self.entry, None, owner.location)
        # Variables: the label, what an edge passes to (block, position), and each source value.
        self.variables: dict[Hashable, Value] = {}
        # The earlier values of the variables that the innermost `_record` has seen assigned.
        self.assigned: dict[Hashable, Value | None] = {}
        # The blocks that the label may name at this point. None stands for leaving the region.
        self.pending: set[Block | None] = {self.blocks[0]}
        self.exit: Operation | None = None  # A terminator that leaves the region.
        # For each op at any depth, the block of this region that it is in.
        self.homes: dict[Operation, Block] = {
            inner: block for block in self.blocks for op in block.ops for inner in op.walk()
        }

    def run(self) -> None:
        for position, argument in enumerate(self.entry.arguments):
            self.variables[self.blocks[0], position] = argument
        self._sequence(self._nest(self.blocks, (), 0))
        self._leave()
        for block in self.region.blocks:
            for op in block.ops:
                op.erase()
        self.region.blocks.clear()
        self.region.add(self.entry)

    def _leave(self) -> None:
        if self.exit:
            values = [self.variables[None, i] for i in range(len(self.exit.operands))]
            self.builder.location = self.exit.location
            self.builder.create(self.exit.name, values, (), dict(self.exit.attributes))
            return
        # The region never ends, but must still have its terminator.
        signature = getattr(self.owner.attributes.get("function_type"), "value", None)
        types = signature.results if signature else [result.type for result in self.owner.results]
        dialect = self.owner.name.partition(".")[0]
        name = "gpu.terminator" if self.owner.name == "gpu.launch" else f"{dialect}.return"
        self.builder.create("scf.yield" if dialect == "scf" else name, map(self._poison, types))

    def _nest(
        self, blocks: list[Block], entries: Sequence[Block], depth: int
    ) -> list[Block | _Cycle]:
        """The blocks in topological order, with each cycle as one node that is ordered likewise."""
        if depth > MAX_NESTING // 4:
            raise self.owner.unsupported(f"has loops nested more than {MAX_NESTING // 4} deep")
        nodes: list[Block | _Cycle] = []
        for members in _components(blocks, entries):
            first, inside = members[0], set(members)
            if len(members) == 1 and (first in entries or first not in _successors(first)):
                nodes.append(first)
            else:
                heads = [
                    block for block in members if not inside.issuperset(self.predecessors[block])
                ]
                nodes.append(_Cycle(heads, self._nest(members, heads, depth + 1)))
        return nodes

    def _assign(self, key: Hashable, value: Value) -> None:
        self.assigned.setdefault(key, self.variables.get(key))
        self.variables[key] = value

    def _poison(self, type_: Type) -> Value:
        return self.builder.value("ub.poison", (), type_)

    def _record(self, block: Block, emit: Callable[[], None]) -> dict[Hashable, Value]:
        """Emits into `block`. Gives the variables that this assigns, and undoes the assignments."""
        outer, self.assigned = self.assigned, {}
        with self.builder.inside(block):
            emit()
        values = {key: self.variables.pop(key) for key in self.assigned}
        self.variables.update({key: old for key, old in self.assigned.items() if old})
        self.assigned = outer
        return values

    def _current(self, key: Hashable, type_: Type) -> Value:
        return self.variables.get(key) or self._poison(type_)

    def _label_in(self, blocks: Sequence[Block]) -> Value:
        label = self.variables[_LABEL]
        tests = [arith.cmpi(self.builder, "eq", label, self.numbers[block]) for block in blocks]
        return arith.fold_left(self.builder, arith.ori, tests)

    def _sequence(self, nodes: Sequence[Block | _Cycle]) -> None:
        for node in nodes:
            entries = node.entries if isinstance(node, _Cycle) else [node]
            others = self.pending.difference(entries)
            self.pending = set(entries)
            if others:
                self._guarded(node, self._label_in(entries))
            else:
                self._node(node)
            self.pending |= others

    def _guarded(self, node: Block | _Cycle, condition: Value) -> None:
        builder, taken, skipped = self.builder, Block(), Block()
        values = self._record(taken, lambda: self._node(node))
        with builder.inside(taken):
            scf.yield_(builder, list(values.values()))
        with builder.inside(skipped):
            scf.yield_(builder, [self._current(k, v.type) for k, v in values.items()])
        types, regions = [v.type for v in values.values()], [Region([taken]), Region([skipped])]
        results = builder.create("scf.if", [condition], types, None, regions).results
        for key, result in zip(values, results, strict=True):
            self._assign(key, result)

    def _node(self, node: Block | _Cycle) -> None:
        if isinstance(node, _Cycle):
            self._cycle(node)
        else:
            self._block(node)

    def _cycle(self, cycle: _Cycle) -> None:
        """A trip reads only the label and its entries' arguments from the trip before.

        With several entries it may also skip a block whose values a later block uses. But such a
        block dominates the user, so every way from an entry to the user leads through it.
        """
        builder, before = self.builder, Block()
        inputs: dict[Hashable, Type] = {_LABEL: I32}
        for entry in cycle.entries:
            inputs |= {(entry, value.index): value.type for value in entry.arguments}
        inits = [self._current(key, type_) for key, type_ in inputs.items()]

        def trip() -> None:
            for key, type_ in inputs.items():
                self._assign(key, before.add_argument(type_))
            self._sequence(cycle.body)
            repeat.append(self._label_in(cycle.entries))

        repeat: list[Value] = []
        values = self._record(before, trip)
        types = [value.type for value in values.values()]
        after = Block(types)
        with builder.inside(before):
            builder.create("scf.condition", [*repeat, *values.values()])
        with builder.inside(after):
            scf.yield_(builder, after.arguments[: len(inputs)])
        loop = builder.create("scf.while", inits, types, None, [Region([before]), Region([after])])
        for key, result in zip(values, loop.results, strict=True):
            self._assign(key, result)
        self.pending.difference_update(cycle.entries)

    def _block(self, block: Block) -> None:
        def escapes(value: Value) -> bool:
            return any(self.homes.get(user, block) is not block for user in value.users)

        ops = block.ops
        defined = [*block.arguments, *(result for op in ops for result in op.results)]
        local = {value: self.variables[block, value.index] for value in block.arguments}
        escaping = [value for value in defined if escapes(value)]
        own = set(defined)
        for op in ops:
            for inner in op.walk():
                inner.set_operands(
                    local.get(value, value) if value in own else self.variables.get(value, value)
                    for value in inner.operands
                )
            if op is not ops[-1]:
                self.builder.insert(op.detach())
        for value in escaping:
            self._assign(value, local.get(value, value))
        self.builder.location = ops[-1].location
        self._branch(self._edges(ops[-1]))

    def _edges(self, op: Operation) -> list[_Edge]:
        """The edge without a condition comes first."""
        if op.name not in BRANCHES:
            if op.successors:
                raise op.unsupported("cannot be made structured together with `cf` branches")
            if op.name != _UNREACHABLE:
                self.exit = op
            return [_Edge(None, None, op.operands)]
        first, *others = cf.edges(op)
        if op.name == "cf.cond_br":
            return [_Edge(None, *others[0]), _Edge(op.operand("condition"), *first)]
        edges = [_Edge(None, *first)]
        for case, other in zip(cf.case_values(op), others, strict=True):
            hit = arith.cmpi(self.builder, "eq", op.operand("flag"), case)
            # Of equal cases the first counts, and later edges override earlier ones.
            edges.insert(1, _Edge(hit, *other))
        return edges

    def _branch(self, edges: Sequence[_Edge]) -> None:
        """Passing values to a block that is not entered is harmless: only entering reads them."""
        values: dict[Hashable, Value] = {}
        for condition, target, operands in edges:
            passed: dict[Hashable, Value] = {(target, i): v for i, v in enumerate(operands)}
            passed[_LABEL] = arith.constant(self.builder, self.numbers[target], I32)
            for key, value in passed.items():
                other = values.get(key, value)
                if condition and other is not value:
                    value = arith.select(self.builder, condition, value, other)
                values[key] = value
        for key, value in values.items():
            self._assign(key, value)
        self.pending = {edge.target for edge in edges}
