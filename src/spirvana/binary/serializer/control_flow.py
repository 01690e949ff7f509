"""Flattens a function's regions into blocks, with merge instructions and OpPhis.

A selection's header continues the current block, and what follows a construct continues its merge
block, so no block is written that the IR does not call for.
"""

import heapq
from collections.abc import Callable, Sequence

from spirvana import ir, spec
from spirvana.binary import conventions
from spirvana.binary.encoder import append_instruction
from spirvana.binary.serializer.body import BasicBlock, Body, Phi
from spirvana.binary.serializer.constants import bits_of, literal_words
from spirvana.binary.serializer.operands import array_of, control_of, dictionary_of, opcode_of
from spirvana.dialects.spirv.control_flow import BREAK, CONTINUE, continue_block, exited_construct

_EXITS = (BREAK, CONTINUE)
_DISTINCT_TARGETS_VERSION = (1, 6)

# Blocks are written in the region's order as they become reachable, these two after the rest.
_CONTINUE_RANK, _MERGE_RANK = 1, 2

Edge = tuple[ir.Block, Sequence[ir.Value]]


def flatten(body: Body, function: ir.Operation) -> list[BasicBlock]:
    """Writes a function's ops, and returns its blocks in an order that SPIR-V allows."""
    return _Flattener(body, function).run()


def _branch_edges(op: ir.Operation) -> list[Edge]:
    # Each successor takes as many operands as it has arguments, after the condition or selector.
    edges: list[Edge] = []
    start = int(op.name != "spirv.Branch")
    for successor in op.successors:
        edges.append((successor, op.operands[start : start + len(successor.arguments)]))
        start += len(successor.arguments)
    return edges


def _is_edge(block: ir.Block) -> bool:
    op = block.terminator
    is_jump = op.name == "spirv.Branch" or op.name in _EXITS
    return (
        conventions.EDGE in op.attributes and is_jump and op is block.first and not block.arguments
    )


class _Flattener:
    def __init__(self, body: Body, op: ir.Operation) -> None:
        self.module = body.module
        self.out = body.out
        self.op = op
        self.body = body
        self.written: list[BasicBlock] = []
        self.targets: dict[ir.Block, BasicBlock] = {}
        self.continue_blocks: dict[ir.Operation, ir.Block] = {}
        self.positions: dict[ir.Block, int] = {}
        self.ready: dict[ir.Region | None, list[tuple[int, int]]] = {}
        self.merge: tuple[str, list[int]] | None = None  # It goes before the next terminator.
        self.detours: list[BasicBlock] = []  # They go after the current block.
        self.marked: dict[ir.Attribute, BasicBlock] = {}
        self.marked_blocks: dict[tuple[ir.Attribute, ...], ir.Block] | None = None

    def run(self) -> list[BasicBlock]:
        region = self.op.regions[0]
        self.body.entry.label = self.out.new_id()
        self.written.append(self.body.entry)
        self._open_region(region)
        self._annotate_label(region.blocks[0])
        self._write_ops(region.blocks[0])
        self._write_ready(region)
        for block in self.marked.values():
            if not block.words:  # A pass has removed it as dead code.
                self._start(block)
                self.body.add("OpUnreachable", [])
        return self.written

    def _open_region(self, region: ir.Region) -> None:
        self.ready[region] = []
        self.positions.update((block, position) for position, block in enumerate(region.blocks))
        if region.op is not self.op:
            self._target(region.blocks[-1], _MERGE_RANK)
        if region.op and region.op.name == "spirv.mlir.loop":
            target = self.continue_blocks[region.op] = continue_block(region.op)
            if target is not region.blocks[1]:
                self._target(target, _CONTINUE_RANK)
        for block in region.blocks[1:]:
            if conventions.DETACHED in block.terminator.attributes:
                self._target(block)

    def _target(self, block: ir.Block, rank: int = 0) -> BasicBlock:
        """The SPIR-V block that an MLIR block starts. Asking for it gets it written."""
        if block not in self.targets:
            self.targets[block] = BasicBlock(self.out.new_id())
            heapq.heappush(self.ready[block.region], (rank, self.positions[block]))
        return self.targets[block]

    def _write_ready(self, region: ir.Region) -> None:
        ready = self.ready[region]
        while ready:
            rank, position = heapq.heappop(ready)
            block = region.blocks[position]
            self._start(self.targets[block])
            self._bind_arguments(block, has_all_edges=rank > 0)
            self._write_ops(block)

    def _start(self, block: BasicBlock) -> None:
        self.written.append(block)
        self.body.block = block

    def _fall_into(self, block: BasicBlock) -> None:
        self._flush_merge()
        block.reachable = self.body.block.reachable
        self.body.add("OpBranch", [block.label])
        self._start(block)

    def _annotate_label(self, block: ir.Block) -> None:
        if attributes := block.terminator.attributes.get(conventions.LABEL):
            self.module.annotate(self.body.block.label, dictionary_of(attributes))

    def _bind_arguments(self, block: ir.Block, has_all_edges: bool) -> None:
        self._annotate_label(block)
        target = self.body.block
        described = array_of(block.terminator, conventions.ARGUMENTS)
        for position, argument in enumerate(block.arguments):
            is_described = len(described) == len(block.arguments)
            attributes = dictionary_of(described[position] if is_described else None)
            incoming = {values[position] for values in target.edges.values()}
            if has_all_edges and not incoming:
                result = target.aliases[position] = self.module.constants.undefined(argument.type)
            elif conventions.FORWARDED in attributes and len(incoming) == 1:
                result = target.aliases[position] = incoming.pop()
            else:
                result = self.out.new_id()
                target.phis.append(Phi(self.module.types[argument.type], result, position))
                self.module.annotate(result, attributes)
            self.body.ids[argument] = result

    def _write_ops(self, block: ir.Block, stop: ir.Operation | None = None) -> None:
        op = block.first
        while op and op is not stop:
            self._write_op(op)
            op = op.next

    def _write_op(self, op: ir.Operation) -> None:
        self.module.current = op
        if writer := _WRITERS.get(op.name):
            writer(self, op)
            return
        if op.next is None:
            self._leave_header()
        self.body.write(op)

    def _leave_header(self) -> None:
        """Ends a header early, because its merge instruction cannot precede what comes next."""
        if self.merge and self.merge[0] == "OpLoopMerge":
            self._fall_into(BasicBlock(self.out.new_id()))
        elif self.merge:  # A switch with only a default is a selection of one way.
            inner = BasicBlock(self.out.new_id(), self.body.block.reachable)
            self._flush_merge()
            self.body.add("OpSwitch", [self.module.constants.u32(0), inner.label])
            self._start(inner)

    def _flush_merge(self) -> None:
        if self.merge:
            self.body.add(*self.merge)
            self.merge = None

    def _selection(self, op: ir.Operation) -> None:
        region = op.regions[0]
        if not region.blocks:
            return
        self._leave_header()
        self._open_region(region)
        header = region.blocks[0]
        self._write_ops(header, stop=header.last)
        is_empty = self.body.block is self.body.entry and not self.body.has_instructions
        if is_empty and self.op.body.arguments and conventions.NO_PREHEADER not in op.attributes:
            # MLIR crashes on a function with parameters that opens with its OpSelectionMerge.
            self._fall_into(BasicBlock(self.out.new_id()))
        control = control_of(op, "selection_control")
        self.merge = ("OpSelectionMerge", [self.targets[region.blocks[-1]].label, control])
        self._write_op(header.terminator)
        self._write_ready(region)

    def _loop(self, op: ir.Operation) -> None:
        region = op.regions[0]
        if not region.blocks:
            return
        self._leave_header()
        self._open_region(region)
        entry, header = region.blocks[:2]
        if conventions.NO_PREHEADER in op.attributes and self._is_only_phis(entry.terminator):
            self._become_header(header)
        else:
            self._write_ops(entry)
            self.ready[region].remove((0, 1))
            heapq.heapify(self.ready[region])
            self._start(self.targets[header])
            self._bind_arguments(header, has_all_edges=False)
        labels = [
            self._target(block).label for block in (region.blocks[-1], self.continue_blocks[op])
        ]
        control = [
            ir.integer_attr(control_of(op, "loop_control")),
            *array_of(op, "loop_parameters"),
        ]
        self.module.current = op
        words = self.module.operands.words(spec.instruction("OpLoopMerge").operands[2:], control)
        self.merge = ("OpLoopMerge", labels + words)
        self._write_ops(header)
        self._write_ready(region)

    def _is_only_phis(self, branch: ir.Operation) -> bool:
        """Whether the current block has nothing but the OpPhis that `branch` alone passes on."""
        block = self.body.block
        if block.words or block is self.body.entry or branch.previous:
            return False
        if any(phi.position != position for position, phi in enumerate(block.phis)):
            return False
        passed = [self.body.ids.get(value) for value in branch.operands]
        is_only_use = all(len(value.users) == 1 for value in branch.operands)
        return is_only_use and passed == [phi.result for phi in block.phis]

    def _become_header(self, header: ir.Block) -> None:
        block = self.targets[header] = self.body.block
        self._annotate_label(header)
        described = array_of(header.terminator, conventions.ARGUMENTS)
        block.aliases = {}
        for argument, phi in zip(header.arguments, block.phis, strict=True):
            self.body.ids[argument] = phi.result
            if len(described) == len(header.arguments):
                self.module.annotate(phi.result, dictionary_of(described[phi.position]))

    def _merge(self, op: ir.Operation) -> None:
        assert op.parent
        self.body.ids.update(zip(op.parent.results, map(self.body.id_of, op.operands), strict=True))

    def _jump(self, op: ir.Operation) -> None:
        self._begin_terminator(op, "OpBranch")
        self._end_block("OpBranch", self._labels(op))

    def _branch_conditional(self, op: ir.Operation) -> None:
        self._begin_terminator(op, "OpBranchConditional")
        weights = self.module.operands.words(_WEIGHTS, array_of(op, "branch_weights"))
        condition = self.body.id_of(op.operands[0])
        is_strict = self.out.version >= _DISTINCT_TARGETS_VERSION
        self._end_block("OpBranchConditional", [condition, *self._labels(op, is_strict), *weights])

    def _switch(self, op: ir.Operation) -> None:
        self._begin_terminator(op, "OpSwitch")
        selector = op.operands[0]
        words = [self.body.id_of(selector)]
        default, *labels = self._labels(op)
        words.append(default)
        literals = op.attributes.get("literals")
        numbers = literals.scalars() if isinstance(literals, ir.DenseElementsAttr) else []
        for position, label in enumerate(labels):
            words += [
                *literal_words(bits_of(numbers[position % len(numbers)]), selector.type),
                label,
            ]
        self._end_block("OpSwitch", words)

    def _begin_terminator(self, op: ir.Operation, name: str) -> None:
        if self.merge and name == ("OpSwitch" if self.merge[0] == "OpLoopMerge" else "OpBranch"):
            self._leave_header()
        self.body.mark_line(op)

    def _end_block(self, name: str, words: list[int]) -> None:
        self._flush_merge()
        self.body.add(name, words)
        self.written += self.detours
        self.detours = []

    def _edges(self, op: ir.Operation) -> list[Edge]:
        if op.name not in _EXITS:
            return _branch_edges(op)
        construct = exited_construct(op)
        assert construct, "the verifier has found it"
        is_break = op.name == BREAK
        target = construct.regions[0].blocks[-1] if is_break else self.continue_blocks[construct]
        return [(target, op.operands)]

    def _labels(self, op: ir.Operation, distinct: bool = False) -> list[int]:
        """Records each edge. An OpPhi has one value for each predecessor, so a second edge to
        one block with other values takes a detour through a block of its own."""
        source, labels = self.body.block, []
        for block, values in self._edges(op):
            if block not in self.targets and _is_edge(block):
                block, values = self._edges(block.terminator)[0]
            target = self._target(block)
            target.reachable |= source.reachable
            ids = [*map(self.body.id_of, values)]
            if source.reachable and any(ids[at] != alias for at, alias in target.aliases.items()):
                raise op.invalid("passes a value to a block that has already been left")
            earlier = target.edges.get(source.label)
            if earlier is None or (earlier == ids and not distinct):
                target.edges[source.label] = ids
                labels.append(target.label)
            else:
                detour = BasicBlock(self.out.new_id())
                append_instruction(detour.words, "OpBranch", [target.label])
                target.edges[detour.label] = ids
                self.detours.append(detour)
                labels.append(detour.label)
        return labels

    def _raw(self, op: ir.Operation) -> None:
        """Flat control flow names its merge blocks and continue targets by numbered labels."""
        opcode, operands = opcode_of(op), array_of(op, "operands")
        if opcode == "OpLabel" and operands:
            block = self._marked(operands[0])
            if block is not self.body.block:
                if block.words:
                    raise op.invalid(f"repeats the label {operands[0]}")
                self._fall_into(block)
        elif opcode in ("OpSelectionMerge", "OpLoopMerge"):
            count = 2 if opcode == "OpLoopMerge" else 1
            control = spec.instruction(opcode).operands[count:]
            labels = [self._marked(number).label for number in operands[:count]]
            self.merge = (opcode, labels + self.module.operands.words(control, operands[count:]))
        else:
            self.body.write(op)

    def _marked(self, number: ir.Attribute) -> BasicBlock:
        if self.marked_blocks is None:
            starts = [block for block in self.op.regions[0].blocks[1:] if block.first]
            self.marked_blocks = {
                array_of(first, "operands")[:1]: block
                for block in starts
                if (first := block.first) and opcode_of(first) == "OpLabel"
            }
        if block := self.marked_blocks.get((number,)):
            return self._target(block)
        if number not in self.marked:
            self.marked[number] = BasicBlock(self.out.new_id())
        return self.marked[number]

    def _skip(self, op: ir.Operation) -> None:
        pass


_WEIGHTS = (spec.Operand("LiteralInteger", "*", "Branch weights"),)
_WRITERS: dict[str, Callable[[_Flattener, ir.Operation], None]] = {
    "spirv.mlir.selection": _Flattener._selection,
    "spirv.mlir.loop": _Flattener._loop,
    "spirv.mlir.merge": _Flattener._merge,
    "spirv.mlir.continue_target": _Flattener._skip,
    BREAK: _Flattener._jump,
    CONTINUE: _Flattener._jump,
    "spirv.Branch": _Flattener._jump,
    "spirv.BranchConditional": _Flattener._branch_conditional,
    "spirv.Switch": _Flattener._switch,
    conventions.INSTRUCTION: _Flattener._raw,
}
