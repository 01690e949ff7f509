"""Cooperative matrices, whose elements are spread over the lanes of a subgroup."""

from collections.abc import Callable

import numpy as np

from spirvana.binary import Instruction, Mask
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.runtime.sim import numerics, pointers
from spirvana.runtime.sim.barriers import check_convergence
from spirvana.runtime.sim.builder import Handler, Reference, Slots, StepBuilder
from spirvana.runtime.sim.datatypes import BFLOAT16, PRIVATE, DataType
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.memory import SharedMemory
from spirvana.runtime.sim.values import Array, DType, Fault, Poisoned, Registers, split

_ROW_MAJOR, _COLUMN_MAJOR = 0, 1
_RIGHT_FACTOR = 1  # The use MatrixBKHR.


def _held(builder: StepBuilder, matrix: DataType) -> Array:
    """By component and lane, the number of the element that is there, in row-major order.

    Elements are dealt to the lanes in turn, except where the target has NVIDIA's fragments.
    """
    rows, columns = matrix.shape
    if not (builder.has_fragments and matrix.shape == (16, 16) and builder.subgroup_size == 32):
        return np.arange(rows * columns).reshape(matrix.count, -1)
    component, lane = np.indices((matrix.count, builder.subgroup_size))
    line = lane // 4 + component // 4 * 8
    along = lane % 4 * 2 + component % 2 + component // 2 % 2 * 8
    numbers: Array = along * 16 + line if matrix.use == _RIGHT_FACTOR else line * 16 + along
    return numbers


def _require_whole_subgroups(machine: Batch) -> None:
    if not machine.lanes.full:
        size = machine.launch.subgroup_size
        check_convergence(machine, size, size, "cooperative matrix operation")


def _require(machine: Batch, broken: Array, rule: str) -> None:
    lane = machine.lanes.find(broken)
    if lane is not None:
        machine.report(Fault(lane, f"the behaviour is undefined: {rule}", "undefined"))


def _addressing(
    builder: StepBuilder,
    matrix: DataType,
    reference: Reference,
    operands: tuple[int, ...],
    storing: bool,
) -> Callable[[Registers, Batch], tuple[SharedMemory, Array]]:
    """Returns the function that finds the offset of each lane's elements."""
    builder.uses_subgroups = True
    layout = builder.integer(operands[0])
    if layout not in (_ROW_MAJOR, _COLUMN_MAJOR):
        raise UnsupportedError(f"the simulator has no cooperative matrix layout {layout}")
    if reference.storage in PRIVATE or len(operands) < 2:
        raise InvalidError("it needs a stride, and a pointer to a buffer or to workgroup memory")
    stride_slot = builder.scalar(operands[1])
    builder.read([stride_slot])
    (rows, columns), size = matrix.shape, matrix.element.dtype.itemsize
    row, column = np.divmod(_held(builder, matrix), columns)
    line, position = (row, column) if layout == _ROW_MAJOR else (column, row)
    alignment = min(16, size * (columns if layout == _ROW_MAJOR else rows))

    def locate(registers: Registers, machine: Batch) -> tuple[SharedMemory, Array]:
        _require_whole_subgroups(machine)
        memory, start = pointers.resolve(machine, registers[reference.slot])
        stride = machine.require(registers[stride_slot], "the address of a memory access")
        start, stride = np.asarray(start), stride.astype(np.int64) * reference.placement.size
        for value in (start, stride):
            if value.ndim:
                differs = value != value[machine.subgroup_start]
                _require(machine, differs, "the pointer or stride differs within the subgroup")
            misaligned = value % alignment != 0
            rule = f"the pointer and stride of this matrix must be multiples of {alignment} bytes"
            _require(machine, misaligned, rule)
        if storing:
            _require(machine, stride == 0, "a matrix is stored with a stride of 0")
        lanes = machine.subgroup_lane
        return memory, start + line.take(lanes, axis=1) * stride + position.take(lanes, 1) * size

    return locate


def _load(builder: StepBuilder, instruction: Instruction) -> Slots:
    matrix, reference = builder.result_type, builder.reference(instruction.operands[0])
    locate = _addressing(builder, matrix, reference, instruction.operands[1:], storing=False)
    results, note = builder.results(), builder.note(pointers.UNINITIALIZED)
    size = matrix.element.dtype.itemsize

    def step(registers: Registers, machine: Batch) -> None:
        memory, offsets = locate(registers, machine)
        loaded = memory.load(machine, offsets, size, note, collective=True)
        pointers.unpack(registers, machine, results, matrix.dtypes, loaded, note)

    pointers.emit_access(builder, reference, step, results=results)
    return results


def _store(builder: StepBuilder, instruction: Instruction) -> None:
    pointer, value = instruction.operands[:2]
    slots, matrix = builder.value(value), builder.value_types[value]
    reference = builder.reference(pointer, writes=True)
    locate = _addressing(builder, matrix, reference, instruction.operands[2:], storing=True)
    size, note = matrix.element.dtype.itemsize, builder.note("")

    def step(registers: Registers, machine: Batch) -> None:
        memory, offsets = locate(registers, machine)
        words = pointers.pack(registers, machine, slots, size, memory.name)
        memory.store(machine, offsets, words, note, collective=True)

    pointers.emit_access(builder, reference, step, slots)


def _assemble(machine: Batch, matrix: DataType, held: Array, components: list[Array]) -> Array:
    """A whole matrix for each subgroup."""
    dealt = np.empty((matrix.count, machine.size), components[0].dtype)
    for row, component in enumerate(components):
        dealt[row] = component
    by_subgroup = dealt.reshape(matrix.count, -1, machine.launch.subgroup_size).swapaxes(0, 1)
    in_order = np.empty((len(by_subgroup), held.size), dealt.dtype)
    in_order[:, held] = by_subgroup
    return in_order.reshape(-1, *matrix.shape)


def _deal(machine: Batch, held: Array, matrices: Array) -> Array:
    by_subgroup = matrices.reshape(len(matrices), -1).take(held, axis=1)
    return by_subgroup.swapaxes(0, 1).reshape(-1, machine.size)


def _multiply_add(a: Array, b: Array, c: Array, dtype: DType, flags: Mask) -> Array:
    if dtype.kind != "u":
        wide = np.float64 if dtype == np.float64 else np.float32
        return (a.astype(wide) @ b.astype(wide) + c.astype(wide)).astype(dtype)
    a, b, c = (
        numerics.extend(matrix, dtype, _is_signed(flags, name))
        for matrix, name in zip((a, b, c), "ABC", strict=True)
    )
    if "SaturatingAccumulationKHR" in flags:
        return numerics.add_saturating(a @ b, c, _is_signed(flags, "Result"))
    return a @ b + c


def _is_signed(flags: Mask, name: str) -> bool:
    return f"Matrix{name}SignedComponentsKHR" in flags


def _element_name(dtype: DType, is_signed: bool) -> str:
    if dtype == BFLOAT16:
        return "bf16"
    prefix = "f" if dtype.kind == "f" else "si" if is_signed else "ui"
    return f"{prefix}{dtype.itemsize * 8}"


def _mul_add(builder: StepBuilder, instruction: Instruction) -> Slots:
    builder.uses_subgroups = True
    ids, flags = instruction.operands[:3], (*instruction.operands[3:], Mask(0))[0]
    operands = [builder.value(id) for id in ids]
    types, result_type = [builder.value_types[id] for id in ids], builder.result_type
    names = [
        _element_name(matrix.element.dtype, _is_signed(flags, name))
        for matrix, name in zip([*types, result_type], ("A", "B", "C", "Result"), strict=True)
    ]
    builder.matrix_products.append(((*result_type.shape, types[0].shape[1], *names), builder.site))
    results = builder.results()
    held = [_held(builder, matrix) for matrix in types]

    def step(registers: Registers, machine: Batch) -> None:
        _require_whole_subgroups(machine)
        values = [[registers[slot] for slot in slots] for slots in operands]

        def assemble(part: int) -> list[Array]:
            return [
                _assemble(machine, matrix, numbers, [split(each)[part] for each in components])
                for matrix, numbers, components in zip(types, held, values, strict=True)
            ]

        a, b, c = assemble(0)
        products = _deal(machine, held[2], _multiply_add(a, b, c, result_type.element.dtype, flags))
        if any(Poisoned in map(type, components) for components in values):
            a, b, c = assemble(1)
            causes = np.maximum(a.max(axis=2, keepdims=True), b.max(axis=1, keepdims=True))
            products = map(machine.poison, products, _deal(machine, held[2], np.maximum(causes, c)))
        for result, product in zip(results, products, strict=True):
            registers[result] = product

    builder.emit(step, [slot for slots in operands for slot in slots])
    return results


def converted(builder: StepBuilder, source: DataType, slots: Slots) -> Slots:
    """Moves the converted elements of a matrix to the lanes that hold them in its new use."""
    before, after = _held(builder, source), _held(builder, builder.result_type)
    if np.array_equal(before, after):
        return slots
    results = builder.results()

    def step(registers: Registers, machine: Batch) -> None:
        _require_whole_subgroups(machine)
        values, causes = (
            _deal(machine, after, _assemble(machine, source, before, list(part)))
            for part in zip(*(split(registers[slot]) for slot in slots), strict=True)
        )
        for result, value, cause in zip(results, values, causes, strict=True):
            registers[result] = machine.poison(value, cause)

    builder.emit(step, slots)
    return results


def _length(builder: StepBuilder, instruction: Instruction) -> Slots:
    return [builder.constant(np.uint32(builder.types[instruction.operands[0]].count))]


HANDLERS: dict[str, Handler] = {
    "OpCooperativeMatrixLoadKHR": _load,
    "OpCooperativeMatrixStoreKHR": _store,
    "OpCooperativeMatrixMulAddKHR": _mul_add,
    "OpCooperativeMatrixLengthKHR": _length,
}
