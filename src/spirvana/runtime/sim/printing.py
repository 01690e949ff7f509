"""`NonSemantic.DebugPrintf`, which both `gpu.printf` and GLSL's `debugPrintfEXT` become."""

import sys

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.printf import format_message
from spirvana.runtime.sim.builder import StepBuilder
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.values import Registers


def debug_printf(builder: StepBuilder, instruction: Instruction) -> None:
    """The active lanes print in ascending order."""
    text = builder.module.literals[instruction.operands[0]]
    arguments = [builder.value(id) for id in instruction.operands[1:]]

    def step(registers: Registers, machine: Batch) -> None:
        by_lane = [
            np.stack([machine.spread(machine.require(registers[x], "a print")) for x in slots], 1)
            for slots in arguments
        ]
        for lane in machine.lanes.indices:
            sys.stdout.write(format_message(text, [argument[lane] for argument in by_lane]))

    builder.emit(step, [slot for slots in arguments for slot in slots])
