"""The core arithmetic, bit, relational, logical and conversion instructions."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from spirvana.binary import Instruction
from spirvana.errors import UnsupportedError
from spirvana.runtime.sim import numerics
from spirvana.runtime.sim.builder import Handler, Slots, StepBuilder
from spirvana.runtime.sim.componentwise import ComponentRule, apply, each, fold
from spirvana.runtime.sim.datatypes import POINTER
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.numerics import bits, is_negative
from spirvana.runtime.sim.values import UNSIGNED, Array, DType, Registers, signed, split, unsigned

_BY_ZERO = "division by zero"
_FIELD = "a bit field reaches past the width"

LOGICAL_AND = ComponentRule(operator.and_, decides=operator.invert)
LOGICAL_OR = ComponentRule(operator.or_, decides=lambda x: x)


def on_signed(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *operands: unsigned(function(*map(signed, operands)))


def _shift(function: Callable[[Array, Array], Array]) -> ComponentRule:
    return ComponentRule(
        lambda x, count: function(x, count if count.dtype == x.dtype else count.astype(x.dtype)),
        lambda x, count: count >= bits(x),
        "a shift by the width or more",
    )


def _is_by_zero(x: Array, y: Array) -> Array:
    return y == 0


def _loses_bits(shift_back: ComponentRule, x: Array, count: Array) -> Array:
    return shift_back.compute(_SHIFT_LEFT.compute(x, count), count) != x


def _wrapping(
    rule: ComponentRule, wraps: Callable[..., Array], wraps_signed: Callable[..., Array]
) -> Handler:
    """A rule whose overflow is undefined under the decorations NoUnsignedWrap and NoSignedWrap."""
    by_decoration = {"NoUnsignedWrap": wraps, "NoSignedWrap": wraps_signed}

    def handler(builder: StepBuilder, instruction: Instruction) -> Slots:
        tests = [test for name, test in by_decoration.items() if name in builder.decorations]
        if not tests:
            return rule(builder, instruction)
        tests += [rule.undefined] if rule.undefined else []
        checked = replace(
            rule,
            undefined=lambda *operands: reduce(operator.or_, (test(*operands) for test in tests)),
            reason="an integer overflows that is declared not to wrap",
        )
        return checked(builder, instruction)

    return handler


_SHIFT_LEFT = _shift(operator.lshift)
_SHIFT_RIGHT = _shift(operator.rshift)
_SHIFT_RIGHT_SIGNED = _shift(on_signed(operator.rshift))
_SIGNED_REMAINDER = ComponentRule(
    operator.mod,
    lambda x, y: is_negative(x | y) | (y == 0),
    "a remainder with a negative operand (Vulkan defines none), or division by zero",
)

_RULES: dict[str, Handler] = {
    "OpSNegate": _wrapping(
        ComponentRule(operator.neg), lambda x: x != 0, lambda x: is_negative(x & -x)
    ),
    "OpFNegate": ComponentRule(operator.neg),
    "OpIAdd": _wrapping(
        ComponentRule(operator.add),
        lambda x, y: x + y < x,
        lambda x, y: is_negative((x ^ x + y) & (y ^ x + y)),
    ),
    "OpFAdd": ComponentRule(operator.add),
    "OpISub": _wrapping(
        ComponentRule(operator.sub), operator.lt, lambda x, y: is_negative((x ^ y) & (x ^ x - y))
    ),
    "OpFSub": ComponentRule(operator.sub),
    "OpIMul": _wrapping(
        ComponentRule(operator.mul, decides=lambda x: x == 0),
        lambda x, y: numerics.multiply_high(x, y) != 0,
        lambda x, y: numerics.multiply_high_signed(x, y) + is_negative(x * y) != 0,
    ),
    "OpFMul": ComponentRule(operator.mul),
    "OpVectorTimesScalar": ComponentRule(operator.mul),
    "OpMatrixTimesScalar": ComponentRule(operator.mul),
    "OpFDiv": ComponentRule(operator.truediv),
    "OpUDiv": ComponentRule(operator.floordiv, _is_by_zero, _BY_ZERO),
    "OpUMod": ComponentRule(operator.mod, _is_by_zero, _BY_ZERO),
    "OpSDiv": ComponentRule(
        numerics.divide_signed,
        lambda x, y: (y == 0) | numerics.division_overflows(x, y),
        "division by zero, or of the least integer by -1",
    ),
    "OpSRem": _SIGNED_REMAINDER,
    "OpSMod": _SIGNED_REMAINDER,
    "OpFRem": ComponentRule(np.fmod, _is_by_zero, _BY_ZERO),
    "OpFMod": ComponentRule(np.mod, _is_by_zero, _BY_ZERO),
    "OpFmaKHR": ComponentRule(numerics.fused_multiply_add),
    "OpQuantizeToF16": ComponentRule(numerics.quantize_to_half),
    "OpShiftLeftLogical": _wrapping(
        _SHIFT_LEFT, partial(_loses_bits, _SHIFT_RIGHT), partial(_loses_bits, _SHIFT_RIGHT_SIGNED)
    ),
    "OpShiftRightLogical": _SHIFT_RIGHT,
    "OpShiftRightArithmetic": _SHIFT_RIGHT_SIGNED,
    "OpBitwiseAnd": ComponentRule(operator.and_, decides=lambda x: x == 0),
    "OpBitwiseOr": ComponentRule(operator.or_, decides=lambda x: ~x == 0),
    "OpBitwiseXor": ComponentRule(operator.xor),
    "OpNot": ComponentRule(operator.invert),
    "OpBitFieldInsert": ComponentRule(numerics.insert_field, numerics.field_overflows, _FIELD),
    "OpBitFieldUExtract": ComponentRule(numerics.extract_field, numerics.field_overflows, _FIELD),
    "OpBitFieldSExtract": ComponentRule(
        numerics.extract_signed_field, numerics.field_overflows, _FIELD
    ),
    "OpBitReverse": ComponentRule(numerics.reverse_bits),
    "OpIsNan": ComponentRule(np.isnan),
    "OpIsInf": ComponentRule(np.isinf),
    "OpLogicalEqual": ComponentRule(operator.eq),
    "OpLogicalNotEqual": ComponentRule(operator.ne),
    "OpLogicalAnd": LOGICAL_AND,
    "OpLogicalOr": LOGICAL_OR,
    "OpLogicalNot": ComponentRule(operator.invert),
    "OpIEqual": ComponentRule(operator.eq),
    "OpINotEqual": ComponentRule(operator.ne),
    "OpFOrdEqual": ComponentRule(operator.eq),
    "OpFUnordEqual": ComponentRule(lambda x, y: ~((x < y) | (x > y))),
    "OpFOrdNotEqual": ComponentRule(lambda x, y: (x < y) | (x > y)),
    "OpFUnordNotEqual": ComponentRule(operator.ne),
}


def _orderings(
    name: str, holds: Callable[..., Array], opposite: Callable[..., Array]
) -> dict[str, Handler]:
    return {
        f"OpU{name}": ComponentRule(holds),
        f"OpS{name}": ComponentRule(lambda x, y: holds(signed(x), signed(y))),
        f"OpFOrd{name}": ComponentRule(holds),
        f"OpFUnord{name}": ComponentRule(lambda x, y: ~opposite(x, y)),
    }


_RULES |= _orderings("LessThan", operator.lt, operator.ge)
_RULES |= _orderings("LessThanEqual", operator.le, operator.gt)
_RULES |= _orderings("GreaterThan", operator.gt, operator.le)
_RULES |= _orderings("GreaterThanEqual", operator.ge, operator.lt)

# Each takes the operand and the result's dtype.
_CONVERSIONS: dict[str, Callable[..., Array]] = {
    "OpUConvert": partial(numerics.extend, is_signed=False),
    "OpSConvert": partial(numerics.extend, is_signed=True),
    "OpFConvert": numerics.to_float,
    "OpConvertUToF": numerics.to_float,
    "OpConvertSToF": lambda x, dtype: numerics.to_float(signed(x), dtype),
    "OpBitCount": lambda x, dtype: np.bitwise_count(x).astype(dtype),
}

# The two members of the result.
_PAIRS: dict[str, tuple[Callable[..., Array], Callable[..., Array]]] = {
    "OpIAddCarry": (operator.add, lambda x, y: (x + y < x).astype(x.dtype)),
    "OpISubBorrow": (operator.sub, lambda x, y: (x < y).astype(x.dtype)),
    "OpUMulExtended": (operator.mul, numerics.multiply_high),
    "OpSMulExtended": (operator.mul, numerics.multiply_high_signed),
}


def _convert(builder: StepBuilder, instruction: Instruction) -> Slots:
    (mode,) = builder.decorations.get("FPRoundingMode", ("RTE",))
    convert = _CONVERSIONS[instruction.name]
    if mode != "RTE" and instruction.name == "OpFConvert":
        convert = partial(numerics.to_float_directed, mode=mode)
    return ComponentRule(partial(convert, dtype=builder.result_type.dtypes[0]))(
        builder, instruction
    )


def _convert_to_integer(builder: StepBuilder, instruction: Instruction) -> Slots:
    dtype, is_signed = builder.result_type.dtypes[0], instruction.name == "OpConvertFToS"
    rule = ComponentRule(
        partial(numerics.to_integer, dtype=dtype, is_signed=is_signed),
        partial(numerics.outside_integers, dtype=dtype, is_signed=is_signed),
        "a float outside the range of the integer type",
    )
    return rule(builder, instruction)


def _pair(builder: StepBuilder, instruction: Instruction) -> Slots:
    members = _PAIRS[instruction.name]
    return [slot for member in members for slot in ComponentRule(member)(builder, instruction)]


def reinterpret(builder: StepBuilder, slots: Slots, source: DType, result: DType) -> Slots:
    """Regroups the bits of the components, the lowest first."""
    if source == result:
        return slots
    if source.itemsize == result.itemsize:
        return apply(builder, lambda x: x.view(result), slots)
    words = UNSIGNED[result.itemsize]
    if source.itemsize > result.itemsize:
        count = source.itemsize // result.itemsize
        shifts = [builder.constant(np.uint8(i * result.itemsize * 8)) for i in range(count)]
        return apply(
            builder,
            lambda x, shift: (unsigned(x) >> shift).astype(words).view(result),
            [slot for slot in slots for _ in shifts],
            shifts * len(slots),
        )

    def concatenate(*pieces: Array) -> Array:
        whole = words.type(0)
        for piece in reversed(pieces):
            whole = whole << bits(piece) | unsigned(piece).astype(words)
        return whole.view(result)

    count = result.itemsize // source.itemsize
    return apply(builder, concatenate, *(slots[start::count] for start in range(count)))


def bitcast(builder: StepBuilder, instruction: Instruction) -> Slots:
    (operand,) = instruction.operands
    source, result = builder.dtype(operand), builder.result_type.dtypes[0]
    if POINTER in (source, result):
        raise UnsupportedError("the simulator cannot cast logical pointers")
    return reinterpret(builder, builder.value(operand), source, result)


def _convert_address(builder: StepBuilder, instruction: Instruction) -> Slots:
    dtype = builder.result_type.dtype
    return apply(builder, lambda x: x.astype(dtype), builder.value(instruction.operands[0]))


def _any_or_all(builder: StepBuilder, instruction: Instruction) -> Slots:
    rule = LOGICAL_OR if instruction.name == "OpAny" else LOGICAL_AND
    return fold(builder, rule, each(builder.value(instruction.operands[0])))


def _freeze(builder: StepBuilder, instruction: Instruction) -> Slots:
    slots, results = builder.value(instruction.operands[0]), builder.results()

    def step(registers: Registers, machine: Batch) -> None:
        for result, slot in zip(results, slots, strict=True):
            registers[result], _ = split(registers[slot])

    builder.emit(step, slots)
    return results


HANDLERS: dict[str, Handler] = {
    **_RULES,
    **dict.fromkeys(_CONVERSIONS, _convert),
    **dict.fromkeys(_PAIRS, _pair),
    "OpConvertFToS": _convert_to_integer,
    "OpConvertFToU": _convert_to_integer,
    "OpBitcast": bitcast,
    "OpConvertUToPtr": _convert_address,
    "OpConvertPtrToU": _convert_address,
    "OpAny": _any_or_all,
    "OpAll": _any_or_all,
    "OpFreezeKHR": _freeze,
}
