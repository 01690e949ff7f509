"""Reads a function into regions, with block arguments for its OpPhis.

A merge block becomes two things: the last block of its construct's region, which takes the edges,
and the ops that follow the construct.
"""

from collections import defaultdict
from collections.abc import Sequence

from spirvana import ir
from spirvana.binary import conventions
from spirvana.binary.constructs import Construct, merge_of, structure_of, targets_of
from spirvana.binary.deserializer.globals import Globals, location_of
from spirvana.binary.deserializer.instructions import Instructions, note_unspecified_aliasing
from spirvana.binary.index import LINES, MERGES, Function, LabelledBlock
from spirvana.binary.instructions import Instruction
from spirvana.dialects.spirv.control_flow import BREAK, CONTINUE, CONTINUE_TARGET, LOOP, SELECTION
from spirvana.dialects.spirv.enums import enum
from spirvana.ir.definition import SEGMENT_SIZES

# The order of a region's blocks.
_ENTRY, _HEADER, _BODY, _CONTINUE, _LATCH, _MERGE = range(6)
_BRANCHES = ("OpBranch", "OpBranchConditional", "OpSwitch")

Attributes = dict[str, ir.Attribute]


def read_function(
    globals_: Globals, function: Function, *, nest: bool
) -> tuple[ir.Operation, bool]:
    """The op, and whether it has a merge block that is never reached but branches on."""
    definition = function.definition
    control, type_id = definition.operands
    signature = globals_.types.get(definition, type_id)
    types = tuple(map(globals_.result_type, function.parameters))
    result = globals_.result_type(definition)
    if signature is not ir.FunctionType(types, () if result is ir.NONE else (result,)):
        raise definition.invalid(f"its result and parameters do not match its type {signature}")
    attributes = globals_.annotations(definition)
    attributes["function_type"] = ir.TypeAttr(signature)
    attributes["function_control"] = enum("FunctionControl", int(control))
    described = [globals_.annotations(p, argument=True) for p in function.parameters]
    for entry, type_ in zip(described, types, strict=True):
        note_unspecified_aliasing(entry, type_)
    if any(described):
        attributes["arg_attrs"] = ir.ArrayAttr(tuple(map(ir.dictionary_attr, described)))
    op = ir.Operation("spirv.func", (), (), attributes, [ir.Region()], (), location_of(definition))
    if not function.blocks:
        return op, False
    reader = _BodyReader(globals_, function, op, nest)
    reader.read(types)
    graph = reader.graph
    unreached = (label for label in reader.structure.merges if label not in graph.reachable)
    return op, any(targets_of(graph.blocks[label].body[-1]) for label in unreached)


class _BodyReader:
    def __init__(self, globals_: Globals, function: Function, op: ir.Operation, nest: bool) -> None:
        self.globals = globals_
        self.function = function
        self.structure = structure_of(function, nest=nest)
        self.graph = self.structure.graph
        self.positions = {label: position for position, label in enumerate(self.graph.blocks)}
        self.ops = {self.structure.root: op}
        self.order: dict[Construct, dict[ir.Block, tuple[int, int]]] = defaultdict(dict)
        self.starts: dict[int, ir.Block] = {}  # Where branches to a label arrive.
        self.headers: dict[int, ir.Block] = {}  # Where a loop's back edge arrives.
        self.notes: dict[ir.Block, Attributes] = defaultdict(dict)  # For the block's terminator.
        self.values: dict[int, ir.Value] = {}
        self.passed: dict[tuple[int, int], ir.Value] = {}  # By gate and id.
        self.phis = {block.id: self._phis(block) for block in function.blocks}
        self.locals = {i.result for i in function.instructions()}
        self.marks = self._number_marks()
        self.with_preheader = set(filter(self._has_preheader, self.structure.headers))
        # What is being read.
        self.label = self.graph.entry
        self.place = self.structure.bodies[self.label]
        self.block = ir.Block()
        self.instructions = Instructions(globals_, self.block, self._local)

    def read(self, parameter_types: Sequence[ir.Type]) -> None:
        for parameter, type_ in zip(self.function.parameters, parameter_types, strict=True):
            self.values[parameter.result or 0] = self.block.add_argument(type_)
        self.starts[self.label] = self.block
        self.order[self.structure.root][self.block] = (_ENTRY, 0)
        for block in self.function.blocks:
            self._read_block(block)
        for construct, op in self.ops.items():
            if construct.outer:
                self._close(construct, op)
            ranks = self.order[construct]
            for ranked in sorted(ranks, key=ranks.__getitem__):
                op.regions[0].add(ranked)
        for noted, attributes in self.notes.items():
            noted.terminator.attributes |= attributes

    def _phis(self, block: LabelledBlock) -> list[tuple[Instruction, dict[int, int]]]:
        """Each OpPhi with its value for each predecessor."""
        is_debug = self.globals.index.is_debug_information
        body = [i for i in block.body if i.name not in LINES and not is_debug(i)]
        count = next(i for i, instruction in enumerate(body) if instruction.name != "OpPhi")
        phis = []
        for position, phi in enumerate(body):
            if phi.name != "OpPhi":
                continue
            values = dict(zip(phi.operands[1::2], phi.operands[::2], strict=True))
            if position >= count or block.id == self.graph.entry:
                raise phi.invalid("it must be at the start of a block other than the first")
            if values.keys() != self.graph.predecessors[block.id].keys():
                raise phi.invalid("it needs one value for each predecessor of its block")
            phis.append((phi, values))
        return phis

    def _number_marks(self) -> dict[int, ir.Attribute]:
        """A number for each block that a merge instruction of a flat function names."""
        merges = filter(None, map(merge_of, () if self.structure.headers else self.function.blocks))
        labels = dict.fromkeys(label for merge in merges for label in targets_of(merge))
        return {label: ir.integer_attr(number) for number, label in enumerate(labels)}

    def _type(self, result: int) -> ir.Type:
        return self.globals.result_type(self.globals.index[result])

    def _local(self, result: int) -> ir.Value | None:
        gate = self.structure.gate(result, self.place)
        value = self.values.get(result) if gate is None else self.passed.get((gate, result))
        if value is not None or result not in self.locals:
            return value
        if self.label in self.graph.reachable:
            raise self.instructions.current.invalid(f"%{result} has no value on the way here")
        return self.instructions.undefined(self._type(result))

    def _arguments(self, label: int) -> list[int]:
        """The ids that a branch to the label defines."""
        return [*(phi.result or 0 for phi, _ in self.phis[label]), *self.structure.forwarded[label]]

    def _new_block(
        self, construct: Construct, rank: int, label: int, ids: Sequence[int] = ()
    ) -> ir.Block:
        block = ir.Block(map(self._type, ids))
        self.order[construct][block] = (rank, self.positions[label])
        return block

    def _start(self, label: int) -> ir.Block:
        if label not in self.starts:
            place = self.structure.entries[label]
            construct, rank = place.construct, _CONTINUE if place.in_continue else _BODY
            if label in self.structure.merges:
                construct, rank = self.structure.merges[label], _MERGE
            self.starts[label] = self._new_block(construct, rank, label, self._arguments(label))
        return self.starts[label]

    def _loop_at(self, label: int) -> Construct | None:
        construct = self.structure.headers.get(label)
        return construct if construct and construct.continue_target else None

    def _has_preheader(self, header: int) -> bool:
        """Whether a loop is entered by one plain branch, in whose block the loop op can stand."""
        structure = self.structure
        sources = [
            s for s in self.graph.predecessors[header] if not structure.is_back_edge(s, header)
        ]
        if len(sources) != 1 or header in structure.merges or header in structure.continues:
            return False
        is_plain = self.graph.blocks[sources[0]].body[-1].name == "OpBranch"
        is_earlier = self.positions[sources[0]] < self.positions[header]
        return is_plain and is_earlier and sources[0] not in structure.headers

    def _create(
        self,
        name: str,
        operands: Sequence[ir.Value] = (),
        attributes: Attributes | None = None,
        successors: Sequence[ir.Block] = (),
    ) -> ir.Operation:
        location = location_of(self.instructions.current)
        return self.block.insert(
            ir.Operation(name, operands, (), attributes, (), successors, location)
        )

    def _open(self, construct: Construct) -> ir.Operation:
        """Appends the construct's op, and moves into its first block."""
        merge = merge_of(self.graph.blocks[construct.header])
        assert merge
        attributes: Attributes = {}
        if construct.continue_target:
            name, (_, _, control, *parameters) = LOOP, merge.operands
            attributes["loop_control"] = enum("LoopControl", int(control))
            if parameters:
                numbers = (ir.integer_attr(parameter, ir.I32) for parameter in parameters)
                attributes["loop_parameters"] = ir.ArrayAttr(tuple(numbers))
        else:
            name = SELECTION
            attributes["selection_control"] = enum("SelectionControl", int(merge.operands[1]))
            if self._opens_function(construct):
                attributes[conventions.NO_PREHEADER] = ir.UNIT
        types = map(self._type, [*self._arguments(construct.merge), *construct.yields])
        op = ir.Operation(name, (), types, attributes, [ir.Region()], (), location_of(merge))
        self.ops[construct] = self.block.insert(op)
        self.block = self._new_block(construct, _ENTRY, construct.header)
        return op

    def _opens_function(self, selection: Construct) -> bool:
        """Whether the serializer would give it a block of its own, which it does not have."""
        if selection.header != self.graph.entry or not self.function.parameters:
            return False
        body = self.graph.blocks[selection.header].body
        return all(instruction.name == "OpUndef" for instruction in body[:-2])

    def _enter_loop(self, loop: Construct, values: Sequence[ir.Value]) -> ir.Operation:
        op = self._open(loop)
        ids = [phi.result or 0 for phi, _ in self.phis[loop.header]]
        header = self.headers[loop.header] = self._new_block(loop, _HEADER, loop.header, ids)
        self._create("spirv.Branch", values[: len(ids)], successors=[header])
        return op

    def _close(self, construct: Construct, op: ir.Operation) -> None:
        merge = self._start(construct.merge)
        for result in construct.yields:
            if result not in self.values:
                raise self.globals.index[result].invalid("its result is used, but it has no value")
        operands = [*merge.arguments, *(self.values[result] for result in construct.yields)]
        merge.insert(ir.Operation("spirv.mlir.merge", operands, location=op.location))
        if construct.continue_target:
            is_header = construct.continue_target == construct.header
            target = (self.headers if is_header else self.starts)[construct.continue_target]
            if self.order[construct][target][0] != _LATCH:
                target.insert(ir.Operation(CONTINUE_TARGET, location=op.location), target.first)

    def _read_block(self, block: LabelledBlock) -> None:
        label = self.label = block.id
        self.instructions.current = block.label
        self._begin(block)
        self.place = self.structure.bodies[label]
        if label in self.marks:
            self._raw("OpLabel", [self.marks[label]])
        for instruction in block.body[:-1]:
            if instruction.name != "OpPhi" and instruction.name not in MERGES:
                op = self.block.insert(self.instructions.read(instruction))
                if op.results:
                    self.values[instruction.result or 0] = op.result
        self._end(block)

    def _begin(self, block: LabelledBlock) -> None:
        """Finds the MLIR block for the instructions, and the values of the OpPhis."""
        label, structure, loop = block.id, self.structure, self._loop_at(block.id)
        incoming: Sequence[ir.Value] = ()
        if not (loop and label in self.with_preheader):
            noted = self.block = self._start(label)
            incoming, ids = noted.arguments, self._arguments(label)
            if left := structure.merges.get(label):
                op = self.ops[left]
                assert op.block
                self.block, incoming, ids = op.block, op.results, [*ids, *left.yields]
            self.passed.update(
                ((label, id_), value) for id_, value in zip(ids, incoming, strict=False)
            )
            if label in structure.detached:
                self.notes[noted][conventions.DETACHED] = ir.UNIT
            self._describe(noted, None if loop else block, len(structure.forwarded[label]))
            if loop:
                self._enter_loop(loop, incoming).attributes[conventions.NO_PREHEADER] = ir.UNIT
        if loop:
            self.block = self.headers[label]
            incoming = self.block.arguments
            self._describe(self.block, block, 0)
        for (phi, _), value in zip(self.phis[label], incoming, strict=False):
            self.values[phi.result or 0] = value

    def _describe(self, target: ir.Block, block: LabelledBlock | None, forwarded: int) -> None:
        """Notes the names and decorations of a label and its OpPhis."""
        annotations = self.globals.annotations
        described: list[Attributes] = [{} for _ in range(len(target.arguments) - forwarded)]
        if block and block.id != self.graph.entry:
            described = [annotations(phi) for phi, _ in self.phis[block.id]]
        described += [{conventions.FORWARDED: ir.UNIT}] * forwarded
        if any(described):
            dictionaries = tuple(map(ir.dictionary_attr, described))
            self.notes[target][conventions.ARGUMENTS] = ir.ArrayAttr(dictionaries)
        if block and (attributes := annotations(block.label)):
            self.notes[target][conventions.LABEL] = ir.dictionary_attr(attributes)

    def _raw(self, opcode: str, operands: Sequence[ir.Attribute]) -> None:
        attributes = {"opcode": ir.StringAttr(opcode), "operands": ir.ArrayAttr(tuple(operands))}
        self._create(conventions.INSTRUCTION, attributes=attributes)

    def _end(self, block: LabelledBlock) -> None:
        terminator, merge = block.body[-1], merge_of(block)
        self.instructions.current = terminator
        construct = self.structure.headers.get(block.id)
        if merge and construct is None:
            labels = [self.marks[label] for label in targets_of(merge)]
            control = self.globals.operands(merge, merge.operands[len(labels) :])
            self._raw(merge.name, [*labels, *control])
        elif construct and not construct.continue_target:
            self._open(construct)
        self.place = self.structure.exits[block.id]
        if (
            terminator.name == "OpUnreachable"
            and self.order[self.place.construct][self.block][0] == _ENTRY
        ):
            self._create("spirv.OpUnreachable")  # MLIR's own op may not end an entry block.
        elif terminator.name not in _BRANCHES:
            self.block.insert(self.instructions.read(terminator))
        elif terminator.name == "OpBranch":
            self._jump(terminator.operands[0])
        else:
            self._branch(terminator)

    def _edge_values(self, target: int) -> list[ir.Value]:
        ids = [values[self.label] for _, values in self.phis[target]]
        values = [*map(self.instructions.value, ids)]
        if self.structure.is_back_edge(self.label, target):
            return values
        forwarded = self.structure.forwarded[target]
        if self.label in self.graph.reachable:
            return [*values, *map(self.instructions.value, forwarded)]
        return values + [self.instructions.undefined(self._type(result)) for result in forwarded]

    def _depth(self, target: int) -> int:
        """How many regions a branch to the target leaves."""
        left = self.structure.merges.get(target) or self.structure.continues.get(target)
        if left is None or self.structure.is_back_edge(self.label, target):
            return 0
        return self.place.construct.distance_to(left) or 0

    def _jump(self, target: int) -> None:
        is_back_edge = self.structure.is_back_edge(self.label, target)
        loop = self._loop_at(target)
        if depth := self._depth(target):
            name = BREAK if target in self.structure.merges else CONTINUE
            attributes: Attributes = {"depth": ir.integer_attr(depth, ir.I32)}
            self._create(name, self._edge_values(target), attributes)
        elif loop and not is_back_edge and target in self.with_preheader:
            self._enter_loop(loop, self._edge_values(target))
        else:
            successor, values = self._successor(target)
            self._create("spirv.Branch", values, successors=[successor])

    def _successor(self, target: int) -> tuple[ir.Block, list[ir.Value]]:
        """A block of the current region to branch to, and its arguments.

        An edge that no successor can be gets a block: one that leaves the region, and the back
        edge of a header, because MLIR wants a continue block apart from it.
        """
        source, construct = self.block, self.place.construct
        is_back_edge = self.structure.is_back_edge(self.label, target)
        if self._depth(target) or (is_back_edge and source is self.headers[target]):
            rank = _CONTINUE if self.place.in_continue else _BODY
            edge = self.block = self._new_block(construct, rank, self.label)
            self._jump(target)
            self.notes[edge][conventions.EDGE] = ir.UNIT
            self.block = source
            return edge, []
        if is_back_edge:
            self.order[construct][source] = (_LATCH, 0)
            return self.headers[target], self._edge_values(target)
        return self._start(target), self._edge_values(target)

    def _branch(self, terminator: Instruction) -> None:
        selector = self.instructions.value(terminator.operands[0])
        targets = targets_of(terminator)
        by_target = {target: self._successor(target) for target in dict.fromkeys(targets)}
        successors = [by_target[target][0] for target in targets]
        groups = [by_target[target][1] for target in targets]
        sizes = [*map(len, groups)]
        attributes: Attributes = {SEGMENT_SIZES: ir.i32_array([1, sizes[0], sum(sizes[1:])])}
        if terminator.name == "OpSwitch":
            attributes["case_operand_segments"] = ir.i32_array(sizes[1:])
            if not isinstance(selector.type, ir.IntegerType):
                raise terminator.invalid(f"its selector must be an integer, not {selector.type}")
            if cases := [ir.integer_attr(n, selector.type) for n in terminator.operands[2::2]]:
                literals = ir.VectorType((len(cases),), selector.type)
                attributes["literals"] = ir.dense_attr(literals, cases)
        elif weights := [ir.integer_attr(weight, ir.I32) for weight in terminator.operands[3:]]:
            attributes["branch_weights"] = ir.ArrayAttr(tuple(weights))
        operands = [selector, *(value for group in groups for value in group)]
        self._create(
            f"spirv.{terminator.name.removeprefix('Op')}", operands, attributes, successors
        )
