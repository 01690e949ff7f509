"""The table of every instruction that can stand inside a block."""

from spirvana.binary import Instruction
from spirvana.errors import UnsupportedError
from spirvana.runtime.printf import PRINTF_SET
from spirvana.runtime.sim import (
    arithmetic,
    atomics,
    barriers,
    composites,
    cooperative,
    glsl,
    images,
    linear_algebra,
    pointers,
    subgroups,
)
from spirvana.runtime.sim.builder import Handler, Slots, StepBuilder
from spirvana.runtime.sim.printing import debug_printf

HANDLERS: dict[str, Handler] = {
    **arithmetic.HANDLERS,
    **atomics.HANDLERS,
    **barriers.HANDLERS,
    **composites.HANDLERS,
    **cooperative.HANDLERS,
    **images.HANDLERS,
    **linear_algebra.HANDLERS,
    **pointers.HANDLERS,
    **subgroups.HANDLERS,
}
_EXTENDED_HANDLERS: dict[str, dict[str, Handler]] = {
    "GLSL.std.450": glsl.HANDLERS,
    PRINTF_SET: {"DebugPrintf": debug_printf},
}


def translate(builder: StepBuilder, instruction: Instruction) -> Slots | None:
    """Emits an instruction's steps, and returns the registers of its result."""
    name, handlers = instruction.name, HANDLERS
    if name == "OpExtInst":
        imported, name, *operands = instruction.operands
        set_name = builder.module.imports[imported]
        if set_name not in _EXTENDED_HANDLERS:
            raise UnsupportedError(f"the simulator cannot execute the instructions of {set_name}")
        instruction = instruction._replace(name=name, operands=(*operands,))
        handlers = _EXTENDED_HANDLERS[set_name]
    if name not in handlers:
        raise UnsupportedError(f"the simulator cannot execute {name}")
    slots = handlers[name](builder, instruction)
    if slots and "Convert" in name and builder.result_type.kind == "cooperative matrix":
        return cooperative.converted(builder, builder.value_types[instruction.operands[0]], slots)
    return slots
