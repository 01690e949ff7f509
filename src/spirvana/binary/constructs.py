"""Finds how a function's blocks nest into selections and loops, and which values leave them.

SPIR-V scopes a value by dominance and MLIR by region, so a value that is used outside the
construct that defines it needs a way out. A construct yields its own values. A value of a deeper
construct is forwarded as a block argument along each edge to the merge block or continue target.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from spirvana.binary.index import MERGES, Function, LabelledBlock, ids_of
from spirvana.binary.instructions import Instruction

MAX_NESTING = 48  # Deeper functions stay flat, which costs no recursion.
_MAX_FORWARDS_PER_INSTRUCTION = 16


class NotNestedError(Exception):
    """The function's constructs cannot be regions."""


class Nesting(NamedTuple):
    construct: "Construct"
    in_continue: bool = False  # Within the continue construct of this loop.


@dataclass(eq=False)
class Construct:
    """A selection, a loop, or with no `outer` place the function itself."""

    outer: Nesting | None = None
    depth: int = 0
    header: int = 0
    merge: int = 0
    continue_target: int = 0  # Loops only.
    latch: int = 0  # The block with the back edge.
    yields: dict[int, None] = field(default_factory=dict)

    def distance_to(self, ancestor: "Construct") -> int | None:
        """How many constructs lie between; None unless a branch may leave them all."""
        construct = self
        while construct.outer and construct.depth > ancestor.depth:
            if construct.continue_target:
                return None
            construct = construct.outer.construct
        return self.depth - ancestor.depth if construct is ancestor else None


def merge_of(block: LabelledBlock) -> Instruction | None:
    return block.body[-2] if len(block.body) > 1 and block.body[-2].name in MERGES else None


def targets_of(instruction: Instruction) -> tuple[int, ...]:
    """The labels that a terminator or a merge instruction names."""
    operands = instruction.operands
    match instruction.name:
        case "OpBranch" | "OpSelectionMerge":
            return operands[:1]
        case "OpLoopMerge":
            return operands[:2]
        case "OpBranchConditional":
            return operands[1:3]
        case "OpSwitch":
            return operands[1::2]
    return ()


class ControlFlowGraph:
    """A function's control-flow graph."""

    def __init__(self, function: Function) -> None:
        self.blocks = {block.id: block for block in function.blocks}
        self.entry = function.blocks[0].id
        self.predecessors: dict[int, dict[int, None]] = {label: {} for label in self.blocks}
        for block in function.blocks:
            self._check(block)
            for target in targets_of(block.body[-1]):
                self.predecessors[target][block.id] = None
        self.reachable = {self.entry}
        pending = [self.entry]
        while pending:
            found = set(targets_of(self.blocks[pending.pop()].body[-1])) - self.reachable
            self.reachable |= found
            pending += found

    def _check(self, block: LabelledBlock) -> None:
        for instruction in block.body[:-2]:
            if instruction.name in MERGES:
                raise instruction.invalid("it must come just before its block's terminator")
        for instruction in block.body[-2:]:
            for target in targets_of(instruction):
                if target not in self.blocks:
                    raise instruction.invalid(f"%{target} is not a block of this function")
                if target == self.entry:
                    raise instruction.invalid("a function's first block cannot be a target")
        merge, terminator = merge_of(block), block.body[-1].name
        allowed = "OpBranch" if merge and merge.name == "OpLoopMerge" else "OpSwitch"
        if merge and terminator not in (allowed, "OpBranchConditional"):
            raise merge.invalid(f"{allowed} or OpBranchConditional must follow, not {terminator}")


class ConstructTree:
    """The place of each block. With `nest` false, all are in the function itself."""

    def __init__(self, graph: ControlFlowGraph, *, nest: bool) -> None:
        self.graph = graph
        self.root = Construct()
        self.entries: dict[int, Nesting] = {}  # Where branches to a block come from.
        self.bodies: dict[int, Nesting] = {}  # A loop's header is within the loop.
        self.exits: dict[int, Nesting] = {}  # A selection holds its header's terminator.
        self.headers: dict[int, Construct] = {}
        self.merges: dict[int, Construct] = {}
        self.continues: dict[int, Construct] = {}
        self.forwarded: dict[int, dict[int, None]] = defaultdict(dict)  # By target block.
        self.detached: set[int] = set()  # Blocks that no branch or merge instruction leads to.
        self._homes: dict[int, Nesting] = {}
        self._nest = nest
        self._pending: list[int] = []
        self._place_blocks()
        if self.headers:
            self._route_values()

    def is_back_edge(self, source: int, target: int) -> bool:
        return target in self.headers and self.headers[target].latch == source

    def gate(self, value: int, use: Nesting) -> int | None:
        """The merge block or continue target through which a value reaches a use, if any."""
        home = self._homes.get(value)
        if home is None or home.construct is use.construct:
            return None
        left = None
        while home.construct is not use.construct:
            if home.construct.depth > use.construct.depth:
                left = home.construct
                home = left.outer or home
            else:
                use = use.construct.outer or use
        if left is None:
            return None
        if use.in_continue and not home.in_continue:
            return use.construct.continue_target
        return left.merge

    def _place_blocks(self) -> None:
        place = Nesting(self.root)
        for label in self.graph.blocks:
            if label not in self.entries:  # Dead code stays with the block before it.
                if label != self.graph.entry:
                    self.detached.add(label)
                self._claim(label, place)
                while self._pending:
                    self._visit(self.graph.blocks[self._pending.pop()])
            place = self.exits[label]
        positions = {label: position for position, label in enumerate(self.graph.blocks)}
        for construct in self.headers.values():
            if construct.continue_target and not construct.latch:
                raise NotNestedError
            if positions[construct.merge] < positions[construct.header]:
                raise NotNestedError

    def _claim(self, label: int, place: Nesting) -> None:
        if label in self.entries:
            raise NotNestedError
        self.entries[label] = place
        self._pending.append(label)

    def _visit(self, block: LabelledBlock) -> None:
        place = self.bodies[block.id] = self.entries[block.id]
        merge = merge_of(block) if self._nest else None
        if merge:
            place = Nesting(self._open(block.id, merge, place))
            if merge.name == "OpLoopMerge":
                self.bodies[block.id] = place
        self.exits[block.id] = place
        for target in dict.fromkeys(targets_of(block.body[-1])):
            self._follow(block.id, place, target)

    def _open(self, header: int, merge: Instruction, outer: Nesting) -> Construct:
        construct = Construct(outer, outer.construct.depth + 1, header, merge.operands[0])
        if construct.depth > MAX_NESTING:
            raise NotNestedError
        self.headers[header] = self.merges[construct.merge] = construct
        self._claim(construct.merge, outer)
        if merge.name == "OpLoopMerge":
            construct.continue_target = merge.operands[1]
            if construct.continue_target != header:
                self.continues[construct.continue_target] = construct
                self._claim(construct.continue_target, Nesting(construct, in_continue=True))
        return construct

    def _follow(self, source: int, place: Nesting, target: int) -> None:
        current = place.construct
        if current.continue_target and target == current.header:
            if current.latch or not (place.in_continue or current.continue_target == target):
                raise NotNestedError
            current.latch = source
        elif left := self.merges.get(target) or self.continues.get(target):
            if current.distance_to(left) is None:
                raise NotNestedError
        elif target not in self.entries:
            self._claim(target, place)
        elif self.entries[target] != place:
            raise NotNestedError

    def _route_values(self) -> None:
        graph = self.graph
        uses: list[tuple[int, Nesting]] = []
        for label, block in graph.blocks.items():
            for instruction in block.body:
                if instruction.result is not None:
                    self._homes[instruction.result] = self.bodies[label]
                if instruction.name == "OpPhi":
                    pairs = zip(instruction.operands[::2], instruction.operands[1::2], strict=True)
                    uses += [
                        (value, self.exits[at]) for value, at in pairs if at in graph.reachable
                    ]
                elif label in graph.reachable:
                    places = self.exits if instruction is block.body[-1] else self.bodies
                    uses += [(value, places[label]) for value in ids_of(instruction)]
        budget = _MAX_FORWARDS_PER_INSTRUCTION * len(uses)
        for value, place in uses:  # Forwarding a value adds uses.
            gate = self.gate(value, place)
            if gate is None:
                continue
            if self.merges.get(gate) is self._homes[value].construct:
                self.merges[gate].yields[value] = None
            elif value not in self.forwarded[gate]:
                self.forwarded[gate][value] = None
                budget -= len(graph.predecessors[gate])
                if budget < 0:
                    raise NotNestedError
                uses += [
                    (value, self.exits[source])
                    for source in graph.predecessors[gate]
                    if source in graph.reachable and not self.is_back_edge(source, gate)
                ]


def structure_of(function: Function, *, nest: bool = True) -> ConstructTree:
    graph = ControlFlowGraph(function)
    try:
        return ConstructTree(graph, nest=nest)
    except NotNestedError:
        return ConstructTree(graph, nest=False)
