"""Products of vectors and matrices, as sums of componentwise products."""

import operator
from collections.abc import Sequence
from functools import partial

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.sim import numerics
from spirvana.runtime.sim.arithmetic import reinterpret
from spirvana.runtime.sim.builder import Handler, Slots, StepBuilder
from spirvana.runtime.sim.componentwise import apply, each, fold
from spirvana.runtime.sim.datatypes import BFLOAT16
from spirvana.runtime.sim.values import UNSIGNED


def dot(builder: StepBuilder, first: Slots, second: Slots) -> Slots:
    return fold(builder, operator.add, each(apply(builder, operator.mul, first, second)))


def columns_of(builder: StepBuilder, matrix: int) -> list[Slots]:
    slots, rows = builder.value(matrix), builder.value_types[matrix].element.width
    return [slots[start : start + rows] for start in range(0, len(slots), rows)]


def determinant(builder: StepBuilder, columns: Sequence[Slots]) -> Slots:
    if len(columns) == 1:
        return columns[0]
    cofactors = [slot for row in range(len(columns)) for slot in cofactor(builder, columns, 0, row)]
    return dot(builder, columns[0], cofactors)


def cofactor(builder: StepBuilder, columns: Sequence[Slots], column: int, row: int) -> Slots:
    others = [*columns[:column], *columns[column + 1 :]]
    minor = determinant(builder, [[*other[:row], *other[row + 1 :]] for other in others])
    return apply(builder, operator.neg, minor) if (column + row) % 2 else minor


def _combine(builder: StepBuilder, columns: Sequence[Slots], weights: Slots) -> Slots:
    pairs = zip(columns, each(weights), strict=True)
    return fold(builder, operator.add, [apply(builder, operator.mul, *pair) for pair in pairs])


def _dot(builder: StepBuilder, instruction: Instruction) -> Slots:
    first, second = map(builder.value, instruction.operands)
    if builder.dtype(instruction.operands[0]) != BFLOAT16:
        return dot(builder, first, second)
    first, second = (apply(builder, lambda x: x.astype(np.float32), v) for v in (first, second))
    convert = partial(numerics.to_float, dtype=builder.result_type.dtype)
    return apply(builder, convert, dot(builder, first, second))


def _matrix_times_vector(builder: StepBuilder, instruction: Instruction) -> Slots:
    matrix, vector = instruction.operands
    return _combine(builder, columns_of(builder, matrix), builder.value(vector))


def _vector_times_matrix(builder: StepBuilder, instruction: Instruction) -> Slots:
    vector, matrix = instruction.operands
    row = builder.value(vector)
    return [slot for column in columns_of(builder, matrix) for slot in dot(builder, row, column)]


def _matrix_times_matrix(builder: StepBuilder, instruction: Instruction) -> Slots:
    left, right = (columns_of(builder, operand) for operand in instruction.operands)
    return [slot for column in right for slot in _combine(builder, left, column)]


def _outer_product(builder: StepBuilder, instruction: Instruction) -> Slots:
    column, row = map(builder.value, instruction.operands)
    return [slot for weight in each(row) for slot in apply(builder, operator.mul, column, weight)]


def _integer_dot(builder: StepBuilder, instruction: Instruction) -> Slots:
    name, dtype = instruction.name, builder.result_type.dtype
    signs = (name.startswith("OpS"), name.startswith("OpSDot"))
    factors = []
    for operand, is_signed in zip(instruction.operands[:2], signs, strict=True):
        slots = builder.value(operand)
        if len(slots) == 1:  # Four bytes packed in a word.
            slots = reinterpret(builder, slots, UNSIGNED[4], UNSIGNED[1])
        extend = partial(numerics.extend, dtype=dtype, is_signed=is_signed)
        factors.append(apply(builder, extend, slots))
    total = dot(builder, *factors)
    if not name.endswith("AccSat"):
        return total
    add = partial(numerics.add_saturating, is_signed=signs[0])
    return apply(builder, add, total, builder.value(instruction.operands[2]))


HANDLERS: dict[str, Handler] = {
    "OpDot": _dot,
    "OpMatrixTimesVector": _matrix_times_vector,
    "OpVectorTimesMatrix": _vector_times_matrix,
    "OpMatrixTimesMatrix": _matrix_times_matrix,
    "OpOuterProduct": _outer_product,
    **{f"Op{sign}Dot{end}": _integer_dot for sign in ("S", "U", "SU") for end in ("", "AccSat")},
}
