"""Translates the functions that an entry point reaches."""

from collections import defaultdict
from collections.abc import Iterator

from spirvana.binary import Instruction
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.runtime.sim import control
from spirvana.runtime.sim.builder import Code, LoopRange, Slots, StepBuilder
from spirvana.runtime.sim.control import BranchEdge, StepBlock, StepFunction, Terminator
from spirvana.runtime.sim.declarations import declare_variable
from spirvana.runtime.sim.grid import Site
from spirvana.runtime.sim.instructions import translate
from spirvana.runtime.sim.machine import Batch, Step
from spirvana.runtime.sim.module import MALFORMED, FunctionBody, blame, located
from spirvana.runtime.sim.values import Registers

MAX_CALL_DEPTH = 100
_MERGES = ("OpLoopMerge", "OpSelectionMerge")
# Dead registers are cleared this often, which keeps a long block's arrays in the cache.
_CLEARING_INTERVAL = 32


def translate_entry_point(builder: StepBuilder, entry: int) -> tuple[StepFunction, int]:
    """Returns the function, and how many registers can hold a value at one time."""
    functions: dict[int, StepFunction] = {}
    cleared = 0
    for id in _callees_first(builder, entry, [], {}):
        translator = _Translator(builder, builder.module.functions[id], functions, id == entry)
        functions[id] = translator.translate()
        cleared += translator.cleared
    return functions[entry], len(builder.registers) - cleared


def _callees_first(
    builder: StepBuilder, id: int, callers: list[int], done: dict[int, None]
) -> dict[int, None]:
    if id in callers:
        raise InvalidError(f"function %{id} calls itself, which Vulkan forbids")
    if len(callers) > MAX_CALL_DEPTH:
        raise UnsupportedError(f"calls nest deeper than the simulator's limit of {MAX_CALL_DEPTH}")
    if id not in done:
        body = builder.module.functions.get(id)
        if body is None or not body.blocks:
            raise InvalidError(f"%{id} is not a function with a body")
        for sites in body.blocks.values():
            for instruction, _ in sites:
                if instruction.name == "OpFunctionCall":
                    _callees_first(builder, instruction.operands[0], [*callers, id], done)
        done[id] = None
    return done


def _successors(sites: list[Site]) -> list[int]:
    terminator = sites[-1].instruction
    match terminator.name:
        case "OpBranch":
            return [terminator.operands[0]]
        case "OpBranchConditional":
            return list(terminator.operands[1:3])
        case "OpSwitch":
            return list(terminator.operands[1::2])
    return []


def _merge(sites: list[Site]) -> Instruction | None:
    if len(sites) > 1 and sites[-2].instruction.name in _MERGES:
        return sites[-2].instruction
    return None


def _order(blocks: dict[int, list[Site]], structured: bool) -> list[int]:
    """Reverse postorder. Visiting merge and continue blocks first puts them after their bodies."""

    def onward(label: int) -> Iterator[int]:
        merge = _merge(blocks[label])
        if merge and structured:
            yield from merge.operands[: 2 if merge.name == "OpLoopMerge" else 1]
        yield from reversed(_successors(blocks[label]))

    entry = next(iter(blocks))
    order, seen, path = [], {entry}, [(entry, onward(entry))]
    while path:
        unseen = next((label for label in path[-1][1] if label not in seen), None)
        if unseen is None:
            order.append(path.pop()[0])
        else:
            seen.add(unseen)
            path.append((unseen, onward(unseen)))
    return order[::-1]


class _Translator:
    def __init__(
        self,
        builder: StepBuilder,
        body: FunctionBody,
        functions: dict[int, StepFunction],
        is_entry: bool,
    ) -> None:
        self.builder = builder
        self.body = body
        self.functions = functions
        self.is_entry = is_entry
        self.positions: dict[int, int] = {}
        self.codes: dict[int, Code] = {}  # Of the reachable blocks, by label.
        self.phis: defaultdict[int, list[Instruction]] = defaultdict(list)
        self.results: Slots = ()
        self.cleared = 0

    def translate(self) -> StepFunction:
        builder, body = self.builder, self.body
        with blame(body.definition):
            builder.site = body.definition
            self.results = builder.allocate(len(builder.result_type.dtypes), None)
            parameters = [slot for site in body.parameters for slot in self._declare(site, None)]
            self._lay_out()
        terminators = {label: self._translate_block(label) for label in self.codes}
        blocks = {
            code.position: self._finish_block(code, terminators[label], body.blocks[label])
            for label, code in self.codes.items()
        }
        return StepFunction(blocks, parameters, self.results)

    def _declare(self, site: Site, home: Code | None) -> Slots:
        builder = self.builder
        builder.site = site
        builder.check_supported(site.instruction)
        slots = builder.allocate(len(builder.result_type.dtypes), home)
        builder.define(site.instruction, slots)
        return slots

    def _lay_out(self) -> None:
        blocks = self.body.blocks
        self.positions = {label: i for i, label in enumerate(_order(blocks, structured=True))}
        reachable = set(_order(blocks, structured=False))
        loop = None
        for label, position in self.positions.items():
            while loop and position >= loop.end:
                loop = loop.parent
            merge = _merge(blocks[label])
            if merge and merge.name == "OpLoopMerge":
                loop = LoopRange(position, self.positions[merge.operands[0]], loop)
            if label in reachable:
                self.codes[label] = Code(position, loop)
                for site in blocks[label]:
                    if site.instruction.name == "OpPhi":
                        self._declare(site, self.codes[label])
                        self.phis[label].append(site.instruction)

    def _translate_block(self, label: int) -> Terminator:
        builder = self.builder
        builder.code = self.codes[label]
        *sites, last = self.body.blocks[label]
        try:
            for builder.site in sites:
                self._translate_instruction(builder.site.instruction)
            builder.site = last
            return self._terminator(label, last.instruction)
        except (*MALFORMED, InvalidError, UnsupportedError, RecursionError) as error:
            raise located(error, builder.site) from error

    def _translate_instruction(self, instruction: Instruction) -> None:
        builder = self.builder
        builder.check_supported(instruction)
        match instruction.name:
            case "OpPhi" | "OpLoopMerge" | "OpSelectionMerge":
                return
            case "OpVariable":
                slots: Slots | None = self._variable(instruction)
            case "OpFunctionCall":
                slots = self._call(instruction)
            case _:
                slots = translate(builder, instruction)
        if slots is not None:
            builder.define(instruction, slots)

    def _variable(self, instruction: Instruction) -> Slots:
        slots = declare_variable(self.builder, instruction)
        variable = self.builder.variables[-1]
        variable.used = True

        def reset(registers: Registers, machine: Batch) -> None:
            memory = registers[variable.slot].memory
            memory.components = [registers[slot] for slot in variable.initializer]

        if not self.is_entry:
            self.builder.emit(reset)
        return slots

    def _call(self, instruction: Instruction) -> Slots:
        builder = self.builder
        callee = self.functions[instruction.operands[0]]
        arguments = [slot for id in instruction.operands[1:] for slot in builder.value(id)]
        results = builder.results()
        inward = list(zip(callee.parameters, arguments, strict=True))
        outward = list(zip(results, callee.results, strict=True))

        def step(registers: Registers, machine: Batch) -> None:
            for parameter, argument in inward:
                registers[parameter] = registers[argument]
            control.run(callee, registers, machine)
            for result, returned in outward:
                registers[result] = registers[returned]

        builder.emit(step, arguments)
        return results

    def _terminator(self, label: int, instruction: Instruction) -> Terminator:
        builder, operands = self.builder, instruction.operands
        targets = _successors(self.body.blocks[label])
        edges = [self._edge(label, target) for target in targets]
        match instruction.name:
            case "OpBranch":
                return control.jump(edges[0])
            case "OpBranchConditional":
                return control.branch(self._read(operands[0])[0], edges[0], edges[1])
            case "OpSwitch":
                # The literal of a narrow signed selector is sign-extended to a word.
                span = 1 << builder.dtype(operands[0]).itemsize * 8
                cases = dict(zip((case % span for case in operands[2::2]), edges[1:], strict=True))
                return control.switch(self._read(operands[0])[0], cases, edges[0])
            case "OpReturn":
                return control.finish if self.is_entry else control.give_back((), ())
            case "OpReturnValue":
                return control.give_back(self.results, self._read(operands[0]))
            case "OpUnreachable":
                return control.unreachable
        raise InvalidError("a block of a compute shader cannot end with this instruction")

    def _read(self, id: int) -> Slots:
        slots = self.builder.value(id)
        self.builder.read(slots)
        return slots

    def _edge(self, source: int, target: int) -> BranchEdge:
        code, position = self.codes[source], self.positions[target]
        is_back_edge = position <= code.position
        if is_back_edge and not (code.loop and code.loop.header == position):
            raise InvalidError(f"the branch back to %{target} is not part of a structured loop")
        phis: list[int] = []
        sources: list[int] = []
        for phi in self.phis[target]:
            incoming = dict(zip(phi.operands[1::2], phi.operands[::2], strict=True))
            phis += self.builder.values[phi.result or 0]
            sources += self._read(incoming[source])
        return BranchEdge(position, phis, sources, code.loop if is_back_edge else None)

    def _finish_block(self, code: Code, terminator: Terminator, body: list[Site]) -> StepBlock:
        """Adds the steps that clear dead registers, now that all their uses are known."""
        dead = defaultdict(list)
        for slot, index in code.last_use.items():
            dead[index // _CLEARING_INTERVAL].append(slot)
        steps: list[Step] = []
        sites: list[Site] = []
        for index, (step, site) in enumerate(zip(code.steps, code.sites, strict=True), 1):
            steps.append(step)
            sites.append(site)
            if index % _CLEARING_INTERVAL == 0:
                slots = dead[index // _CLEARING_INTERVAL - 1]
                steps.append(_clear(slots))
                sites.append(site)
                self.cleared += len(slots)
        is_header = code.loop is not None and code.loop.header == code.position
        return StepBlock(steps, terminator, [*sites, body[-1]], len(body), is_header)


def _clear(slots: Slots) -> Step:
    def step(registers: Registers, machine: Batch) -> None:
        for slot in slots:
            registers[slot] = None

    return step
