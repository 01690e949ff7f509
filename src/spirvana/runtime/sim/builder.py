"""Turns instructions into steps: closures over the numbers of their registers.

An id stands for a list of registers, one for each scalar component. Instructions that only
rearrange components therefore cost nothing at run time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from spirvana.binary import Id, Instruction
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.runtime.sim.addresses import PHYSICAL, to_pointer
from spirvana.runtime.sim.datatypes import POINTER, DataType, Decorations, Placement, place
from spirvana.runtime.sim.grid import Note, Site
from spirvana.runtime.sim.machine import Batch, Step
from spirvana.runtime.sim.values import Array, Component, DType, Pointer, Poisoned, Registers

if TYPE_CHECKING:
    from spirvana.runtime.sim.module import SortedModule

MAX_REGISTERS = 1 << 23

Slots: TypeAlias = Sequence[int]
# Returns the registers of the result, if the instruction has one.
Handler: TypeAlias = Callable[["StepBuilder", Instruction], Slots | None]


@dataclass(eq=False)
class Variable:
    name: str
    storage: str
    placement: Placement
    decorations: Decorations
    slot: int
    initializer: Slots = ()
    used: bool = False
    written: bool = False
    is_array: bool = False
    """Of buffers. The placement is then that of one."""


class Reference(NamedTuple):
    """What is known of a pointer before it runs."""

    slot: int
    placement: Placement
    storage: str
    variable: Variable | None
    array_stride: int = 0
    """Of the array whose element it points to, or 0."""
    is_array: bool = False
    """Whether it points to a whole array of buffers."""


@dataclass(eq=False)
class LoopRange:
    """The blocks from a header up to the merge block at position `end`.

    `escaping` holds the registers that are set inside and read after it.
    """

    header: int
    end: int
    parent: LoopRange | None
    escaping: set[int] = field(default_factory=set)


@dataclass(eq=False)
class Code:
    """The steps of one block."""

    position: int = 0
    loop: LoopRange | None = None
    steps: list[Step] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    last_use: dict[int, int] = field(default_factory=dict)
    """For each register that no other block reads, the last step that needs it."""


class StepBuilder:
    def __init__(
        self, module: SortedModule, subgroup_size: int, tolerates_bounds: bool, has_fragments: bool
    ) -> None:
        self.has_fragments = has_fragments
        self.tolerates_bounds = tolerates_bounds
        self.module = module
        self.subgroup_size = subgroup_size
        self.registers: Registers = []  # As each batch starts: the constants are set.
        self.notes: list[Note] = []
        self.types: dict[int, DataType] = {}
        self.value_types: dict[int, DataType] = {}
        self.values: dict[int, Slots] = {}
        self.references: dict[int, Reference] = {}
        self.unsupported: dict[int, str] = {}  # Why each such declaration cannot be used.
        self.variables: list[Variable] = []
        self.matrix_products: list[tuple[tuple[Any, ...], Site]] = []
        self.addressed_sizes: set[int] = set()  # Of the scalars that addresses may reach.
        self.writes_by_address = False
        self.uses_subgroups = False
        self.uses_atomics = False
        self.uses_compare_exchange = False
        self.code = Code()
        self.site = Site(Instruction("OpNop", None, None, ()))
        self._homes: list[Code | None] = []

    @property
    def result_type(self) -> DataType:
        return self.types[self.site.instruction.type or 0]

    @property
    def decorations(self) -> Decorations:
        """Of the current instruction's result."""
        return self.module.decorations.get(self.site.instruction.result or 0, {})

    def check_supported(self, instruction: Instruction) -> None:
        if self.unsupported:
            operands = (operand for operand in instruction.operands if isinstance(operand, Id))
            for id in (instruction.type, *operands):
                if id in self.unsupported:
                    raise UnsupportedError(self.unsupported[id])

    def define(self, instruction: Instruction, slots: Slots) -> None:
        type = self.types[instruction.type or 0]
        if len(slots) != type.width:
            raise InvalidError(f"it gives {len(slots)} components to a type of {type.width}")
        self.values[instruction.result or 0] = slots
        self.value_types[instruction.result or 0] = type

    def value(self, id: int) -> Slots:
        if id not in self.values:
            raise InvalidError(f"%{id} is not a value that is defined before this use")
        if id in self.references:  # The pointer goes where we lose sight of it.
            self.reference(id, writes=True)
        return self.values[id]

    def scalar(self, id: int) -> int:
        (slot,) = self.value(id)
        return slot

    def dtype(self, id: int) -> DType:
        """Of the first component of a value."""
        return self.value_types[id].dtypes[0]

    def integer(self, id: int) -> int:
        """The value of a constant."""
        value = self.registers[self.scalar(id)]
        if type(value) is Poisoned:
            text, site = self.notes[value.cause - 1]
            raise InvalidError(f"the constant %{id} is undefined: {text} at {site}")
        if value is None:
            raise InvalidError(f"%{id} must be a constant")
        return int(value)

    def reference(self, id: int, *, writes: bool = False) -> Reference:
        if id not in self.references:
            slot, type = self.scalar(id), self.value_types[id]
            if type.kind != "pointer":
                raise InvalidError(f"%{id} must be a pointer")
            reference = Reference(slot, place(type.element, type.storage), type.storage, None)
            if type.storage == PHYSICAL:
                reference = reference._replace(slot=self.convert(to_pointer, slot))
                self.addressed_sizes |= reference.placement.scalar_sizes
        else:
            reference = self.references[id]
        self.writes_by_address |= writes and reference.storage == PHYSICAL
        if reference.variable:
            reference.variable.used = True
            reference.variable.written |= writes
        return reference

    def convert(self, function: Callable[[Batch, Component], Component], source: int) -> int:
        """Emits a step that turns one register's value into another's."""
        (result,) = self.temporaries(1)

        def step(registers: Registers, machine: Batch) -> None:
            registers[result] = function(machine, registers[source])

        self.emit(step, [source])
        return result

    def allocate(self, count: int, home: Code | None) -> range:
        """Registers that live as long as the batch, and belong to the loops around `home`."""
        start = len(self.registers)
        if start + count > MAX_REGISTERS:
            raise UnsupportedError(
                f"the shader is past the simulator's {MAX_REGISTERS} scalar values"
            )
        self.registers += [None] * count
        self._homes += [home] * count
        return range(start, start + count)

    def temporaries(self, count: int) -> range:
        """Registers for the next step to set."""
        slots = self.allocate(count, self.code)
        self.code.last_use.update(dict.fromkeys(slots, len(self.code.steps)))
        return slots

    def results(self) -> range:
        return self.temporaries(len(self.result_type.dtypes))

    def constant(self, value: Component) -> int:
        (slot,) = self.allocate(1, None)
        self.registers[slot] = value
        return slot

    def undefined(self, dtypes: Sequence[DType], text: str) -> list[int]:
        cause = self.note(text)
        slots = {
            dtype: self.constant(
                Pointer(None, Poisoned(np.int64(0), cause))
                if dtype == POINTER
                else Poisoned(dtype.type(0), cause)
            )
            for dtype in dict.fromkeys(dtypes)
        }
        return [slots[dtype] for dtype in dtypes]

    def note(self, text: str) -> Array:
        self.notes.append(Note(text, self.site))
        return np.int32(len(self.notes))

    def read(self, slots: Iterable[int]) -> None:
        """Records that the next step, or the block's terminator, reads these registers."""
        code = self.code
        for slot in slots:
            home = self._homes[slot]
            if home is code:
                if slot in code.last_use:
                    code.last_use[slot] = len(code.steps)
            elif home is not None:
                home.last_use.pop(slot, None)
                loop = home.loop
                while loop and code.position >= loop.end:
                    loop.escaping.add(slot)
                    loop = loop.parent

    def emit(self, step: Step, reads: Iterable[int] = ()) -> None:
        self.read(reads)
        self.code.steps.append(step)
        self.code.sites.append(self.site)
