"""The table of every instruction that can stand inside a block."""

from spirvana.binary import Instruction
from spirvana.errors import UnsupportedError
from spirvana.runtime.sim import (
    arithmetic,
    atomics,
    barriers,
    composites,
    cooperative,
    glsl,
    linear_algebra,
    pointers,
    subgroups,
)
from spirvana.runtime.sim.builder import Builder, Handler, Slots

HANDLERS: dict[str, Handler] = {
    **arithmetic.HANDLERS,
    **atomics.HANDLERS,
    **barriers.HANDLERS,
    **composites.HANDLERS,
    **cooperative.HANDLERS,
    **linear_algebra.HANDLERS,
    **pointers.HANDLERS,
    **subgroups.HANDLERS,
}


def translate(builder: Builder, instruction: Instruction) -> Slots | None:
    """Emits an instruction's steps, and returns the registers of its result."""
    name, handlers = instruction.name, HANDLERS
    if name == "OpExtInst":
        imported, name, *operands = instruction.operands
        set_name = builder.module.imports[imported]
        if set_name != "GLSL.std.450":
            raise UnsupportedError(f"the simulator cannot execute the instructions of {set_name}")
        instruction, handlers = (
            instruction._replace(name=name, operands=(*operands,)),
            glsl.HANDLERS,
        )
    if name not in handlers:
        raise UnsupportedError(f"the simulator cannot execute {name}")
    return handlers[name](builder, instruction)
