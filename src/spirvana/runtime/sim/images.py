"""The instructions on images, samplers and texel buffers.

An image or a sampler is held as one integer, its position in `GridState.opaque`, and a sampled
image as two. Texels are loaded and stored as a buffer's elements are, so they get the same checks.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spirvana import spec
from spirvana.binary import Instruction
from spirvana.errors import UnsupportedError
from spirvana.plan.descriptors import Image
from spirvana.runtime.sim import pointers, texels
from spirvana.runtime.sim.builder import Handler, Reference, Slots, StepBuilder
from spirvana.runtime.sim.datatypes import place
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.memory import SharedMemory
from spirvana.runtime.sim.values import (
    Array,
    Component,
    Fault,
    Lanes,
    Pointer,
    Registers,
    choose,
    signed,
)

# With one level and one sample, these choose nothing or only promise something.
_WITHOUT_EFFECT = frozenset(
    """Lod Grad MinLod MakeTexelAvailable MakeTexelVisible NonPrivateTexel VolatileTexel SignExtend
    ZeroExtend Nontemporal""".split()  # noqa: SIM905
)


class _Visit:
    """One execution of an instruction, for the lanes that name one image and one sampler."""

    def __init__(
        self, registers: Registers, machine: Batch, handles: Sequence[int], note: Array
    ) -> None:
        self.registers, self.machine, self.note = registers, machine, note
        self.memory: SharedMemory
        binding, self.memory = machine.launch.opaque[handles[0]]
        self.image: Image = binding.image
        self.sampler = machine.launch.opaque[handles[-1]][0].sampler
        self.cause: Array = np.zeros((4, machine.size), np.int32)
        """For each channel, why what was fetched is undefined."""

    def numbers(self, slots: Slots) -> list[Array]:
        machine = self.machine
        use = f"the coordinates of {self.memory.name}"
        values = [machine.spread(machine.require(self.registers[slot], use)) for slot in slots]
        return [signed(x).astype(np.int64) if x.dtype.kind == "u" else x for x in values]

    def fetch(self, coordinates: Sequence[Array]) -> Array:
        machine, image = self.machine, self.image
        words = np.zeros((image.channels, machine.size), f"u{image.channel_size}")

        def load(offsets: Array, inside: Array) -> None:
            loaded, unknown = self.memory.load(machine, offsets, image.channel_size, self.note)
            words[:] = loaded * inside
            if unknown is not None:
                self.cause[: image.channels] |= ((unknown != 0) & inside) * self.note

        self.for_texels_inside(coordinates, load)
        return texels.with_four_channels(texels.decode(image, words))

    def for_texels_inside(
        self, coordinates: Sequence[Array], access: Callable[[Array, Array], None]
    ) -> None:
        """Outside an image, reads give zeros and writes do nothing. A texel buffer is checked."""
        machine, image, lanes = self.machine, self.image, self.machine.lanes
        offset, inside = texels.locate(image, coordinates)
        lane = lanes.find(~inside) if image.is_buffer else None
        if lane is not None:
            message = (
                f"access out of bounds: texel {coordinates[0][lane]} of the "
                f"{image.extent[0]} of {self.memory.name}"
            )
            machine.report(Fault(lane, message, "bounds"))
        machine.lanes = Lanes(lanes.mask & inside)
        if machine.lanes.count:
            access(offset + np.arange(image.channels)[:, None] * image.channel_size, inside)
        machine.lanes = lanes

    def footprint(self, coordinates: Sequence[Array], offset: Slots) -> texels.Footprint:
        return texels.Footprint(
            self.image, self.sampler, coordinates, self.numbers(offset) or [0, 0, 0]
        )

    def results(self, rows: Array, causes: Array, dtype: Any) -> list[Component]:
        return [
            self.machine.poison(row.astype(dtype), cause)
            for row, cause in zip(rows, causes, strict=True)
        ]


def _emit(
    builder: StepBuilder,
    handles: Slots,
    reads: Slots,
    compute: Callable[[_Visit], Sequence[Component]],
    count: int,
) -> Slots:
    """Emits a step that calls `compute` for each image that an active lane names."""
    results, note = builder.temporaries(count), builder.note(pointers.UNINITIALIZED)

    def step(registers: Registers, machine: Batch) -> None:
        lanes, use = machine.lanes, "the choice of an image"
        named = np.stack([machine.spread(machine.require(registers[x], use)) for x in handles])
        merged: list[Component] = [None] * count
        for choice in np.unique(lanes.pick(named), axis=1).T:
            mask = lanes.mask & (named == choice[:, None]).all(axis=0)
            machine.lanes = Lanes(mask)
            values = compute(_Visit(registers, machine, choice, note))
            merged = [choose(mask, new, old) for new, old in zip(values, merged, strict=False)]
        machine.lanes = lanes
        registers[results.start : results.stop] = merged

    builder.emit(step, [*handles, *reads])
    return results


def _offset_operand(builder: StepBuilder, operands: Sequence[Any]) -> Slots:
    """The texel offset among the optional image operands, which begin with their mask."""
    if not operands:
        return ()
    offset: Slots = ()
    mask, *ids = operands
    for name in mask.names:
        count = len(spec.enumerant("ImageOperands", name).parameters)
        own, ids = ids[:count], ids[count:]
        if name in ("Offset", "ConstOffset"):
            offset = builder.value(own[0])
        elif name not in _WITHOUT_EFFECT:
            raise UnsupportedError(f"the simulator has no image operand {name}")
    return offset


def _read(builder: StepBuilder, instruction: Instruction) -> Slots:
    handles, coordinates = map(builder.value, instruction.operands[:2])
    offset, dtypes = _offset_operand(builder, instruction.operands[2:]), builder.result_type.dtypes

    def compute(visit: _Visit) -> list[Component]:
        position = visit.numbers(coordinates)
        for axis, shift in enumerate(visit.numbers(offset)):
            position[axis] += shift
        return visit.results(visit.fetch(position), visit.cause, dtypes[0])

    return _emit(builder, handles, [*coordinates, *offset], compute, len(dtypes))


def _write(builder: StepBuilder, instruction: Instruction) -> None:
    handles, coordinates, texel = map(builder.value, instruction.operands[:3])
    _offset_operand(builder, instruction.operands[3:])

    def compute(visit: _Visit) -> list[Component]:
        machine, image, use = visit.machine, visit.image, f"memory, in {visit.memory.name}"

        def store(offsets: Array, _: Array) -> None:
            channels = [machine.require(visit.registers[x], use) for x in texel[: image.channels]]
            values = np.stack(list(map(machine.spread, channels)))
            lane = machine.lanes.find(texels.overflows(image, values))
            if lane is not None:
                message = f"the texel is undefined: it does not fit {visit.memory.name}"
                machine.report(Fault(lane, message, "undefined"))
            words = texels.encode(image, values)
            visit.memory.store(machine, offsets[: len(words)], words, visit.note)

        visit.for_texels_inside(visit.numbers(coordinates), store)
        return []

    _emit(builder, handles, [*coordinates, *texel], compute, 0)


def _sample(builder: StepBuilder, instruction: Instruction) -> Slots:
    handles, coordinates = map(builder.value, instruction.operands[:2])
    offset = _offset_operand(builder, instruction.operands[2:])
    dtype = builder.result_type.dtypes[0]

    def compute(visit: _Visit) -> list[Component]:
        if visit.sampler.filter == "linear" and visit.image.numeric in ("uint", "sint"):
            message = f"the behaviour is undefined: {visit.memory.name} holds integers"
            raise Fault(visit.machine.lanes.first, f"{message}, so its filter must be 'nearest'")
        point = visit.numbers(coordinates)
        if "Proj" in instruction.name:
            point = [each / point[len(visit.image.extent)] for each in point]
        return visit.results(visit.footprint(point, offset).sample(visit.fetch), visit.cause, dtype)

    return _emit(builder, handles, [*coordinates, *offset], compute, 4)


def _gather(builder: StepBuilder, instruction: Instruction) -> Slots:
    handles, coordinates = map(builder.value, instruction.operands[:2])
    channel = builder.integer(instruction.operands[2])
    offset = _offset_operand(builder, instruction.operands[3:])
    dtype = builder.result_type.dtypes[0]

    def compute(visit: _Visit) -> list[Component]:
        footprint = visit.footprint(visit.numbers(coordinates), offset)
        rows = [visit.fetch(footprint.corner(each))[channel] for each in texels.GATHER_CORNERS]
        return visit.results(rows, [visit.cause[channel]] * 4, dtype)

    return _emit(builder, handles, [*coordinates, *offset], compute, 4)


def _query(builder: StepBuilder, instruction: Instruction) -> Slots:
    dtypes = builder.result_type.dtypes

    def compute(visit: _Visit) -> list[Component]:
        answers = [1] if instruction.name == "OpImageQueryLevels" else visit.image.sizes
        return list(map(dtypes[0].type, answers))

    return _emit(builder, builder.value(instruction.operands[0]), (), compute, len(dtypes))


def _texel_pointer(builder: StepBuilder, instruction: Instruction) -> Slots:
    handles = pointers.load(builder, builder.reference(instruction.operands[0]))
    coordinates = builder.value(instruction.operands[1])

    def compute(visit: _Visit) -> list[Component]:
        offset, inside = texels.locate(visit.image, visit.numbers(coordinates))
        return [Pointer(visit.memory, np.where(inside, offset, visit.memory.size))]

    (slot,) = _emit(builder, handles, coordinates, compute, 1)
    placement = place(builder.result_type.element, "Image")
    builder.references[instruction.result or 0] = Reference(slot, placement, "Image", None)
    return [slot]


def _combine(builder: StepBuilder, instruction: Instruction) -> Slots:
    return [builder.scalar(operand) for operand in instruction.operands]


HANDLERS: dict[str, Handler] = {
    "OpSampledImage": _combine,
    "OpImage": lambda builder, instruction: builder.value(instruction.operands[0])[:1],
    "OpImageRead": _read,
    "OpImageFetch": _read,
    "OpImageWrite": _write,
    "OpImageSampleExplicitLod": _sample,
    "OpImageSampleProjExplicitLod": _sample,
    "OpImageGather": _gather,
    "OpImageQuerySize": _query,
    "OpImageQuerySizeLod": _query,
    "OpImageQueryLevels": _query,
    "OpImageTexelPointer": _texel_pointer,
}
