"""The workarounds that keep an instruction, and hide its operands or its result from the driver.

`target/quirks.py` describes the fault behind each. A hidden constant costs a register, and another
value one instruction, so each workaround leaves alone what cannot meet its fault.
"""

import math

from spirvana import ir
from spirvana.lowering.workarounds.rewriter import (
    Rewriter,
    Workaround,
    constant_in,
    float_width,
    integer_width,
    is_loaded,
    producer,
)
from spirvana.scalars.spirv_integers import COMPARISONS

_RELATIONS = ("Equal", "NotEqual", "LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual")
_FLOAT_COMPARISONS = [f"{kind}{relation}" for kind in ("FOrd", "FUnord") for relation in _RELATIONS]
_WRAPPING = ("IAdd", "ISub", "IMul", "SNegate", "GL.SAbs")
_DIVISIONS = ("UDiv", "UMod", "SDiv", "SRem", "SMod")
# The comparison by which each picks its first operand.
_EXTREMES = {
    "GL.SMin": "spirv.SLessThan",
    "GL.SMax": "spirv.SGreaterThan",
    "GL.UMin": "spirv.ULessThan",
    "GL.UMax": "spirv.UGreaterThan",
}
_NARROW = (8, 16)


def _hide_operands(rewriter: Rewriter, op: ir.Operation) -> None:
    op.set_operands([rewriter.hidden(operand) for operand in op.operands])


def _hide_result(rewriter: Rewriter, op: ir.Operation) -> None:
    if integer_width(op.result):
        rewriter.move_after(op)
        rewriter.replace_uses(op.result, rewriter.hidden)


def _hide_all(rewriter: Rewriter, op: ir.Operation) -> None:
    _hide_operands(rewriter, op)
    _hide_result(rewriter, op)


def _disguise_second_operand(rewriter: Rewriter, op: ir.Operation) -> None:
    first, second = op.operands
    op.set_operands([first, rewriter.disguised(second)])


# Floats


def _float_comparison(rewriter: Rewriter, op: ir.Operation) -> None:
    if float_width(op.operands[0]) and not _only_steers_arithmetic(op.result, op):
        _disguise_second_operand(rewriter, op)


def _only_steers_arithmetic(condition: ir.Value, comparison: ir.Operation) -> bool:
    """Whether no user can become a minimum or maximum. So it is in a division and in a root."""
    for user in condition.users:
        if user.name == "spirv.LogicalAnd" and condition is comparison.result:
            if not _only_steers_arithmetic(user.result, comparison):
                return False
        elif user.name != "spirv.Select" or not _is_part_of_division(user, comparison):
            return False
    return comparison.operands[0] is not comparison.operands[1]


def _is_part_of_division(choice: ir.Operation, comparison: ir.Operation) -> bool:
    return (
        _picks_a_scale(choice)
        or _picks_a_correction(choice)
        or _picks_a_fused_correction(choice, comparison)
        or _picks_a_pole(choice, comparison)
    )


def _picks_a_pole(choice: ir.Operation, comparison: ir.Operation) -> bool:
    """`x == 0 ? inf : y`"""
    is_zero_test = comparison.name == "spirv.FOrdEqual" and constant_in(comparison.operands[1]) == 0
    return is_zero_test and constant_in(choice.operands[1]) == math.inf


def _picks_a_fused_correction(choice: ir.Operation, comparison: ir.Operation) -> bool:
    """`|residual| < bound ? fma(residual, slope, estimate) : estimate`"""
    _, better, estimate = choice.operands
    step = better.defined_by("spirv.GL.Fma")
    magnitude = comparison.operands[0].defined_by("spirv.GL.FAbs")
    if not (step and magnitude):
        return False
    residual, _, start = step.operands
    return start is estimate and magnitude.operands[0] is residual and residual is not estimate


def _picks_a_scale(choice: ir.Operation) -> bool:
    """`x * (c ? 0.25 : 1)`, or `x * (d ? 4 : c ? 0.25 : 1)`"""
    if not _picks_a_constant(choice):
        return False
    return all(user.name == "spirv.FMul" or _is_outer_scale(user) for user in choice.result.users)


def _is_outer_scale(user: ir.Operation) -> bool:
    is_outer = user.name == "spirv.Select" and _picks_a_constant(user)
    return is_outer and all(each.name == "spirv.FMul" for each in user.result.users)


def _picks_a_constant(choice: ir.Operation) -> bool:
    """Between constants that are not zero, or between one and a choice of two more."""
    _, first, second = choice.operands
    inner = second.defined_by("spirv.Select")
    return all(map(constant_in, (first, *(inner.operands[1:] if inner else [second]))))


def _picks_a_correction(choice: ir.Operation) -> bool:
    """`c ? estimate + residual / slope : estimate`"""
    _, better, estimate = choice.operands
    if producer(estimate) not in ("spirv.FDiv", "spirv.GL.Sqrt"):
        return False
    if not (better.op and better.op.name == "spirv.FAdd"):
        return False
    start, step = better.op.operands
    return start is estimate and producer(step) == "spirv.FDiv"


def _float_negation(rewriter: Rewriter, op: ir.Operation) -> None:
    products = ("spirv.FMul", "spirv.FDiv", "spirv.GL.Fma")
    if float_width(op.result) and not all(user.name in products for user in op.result.users):
        x = rewriter.as_float(op.operands[0])
        bits = x.bits()
        sign = bits.lift(x.format.sign_mask)
        sign = sign.with_parts([rewriter.hidden(word) for word in sign.parts])
        rewriter.replace(op, x.with_bits(bits ^ sign).value)


def _exact_float_arithmetic(rewriter: Rewriter, op: ir.Operation) -> None:
    has_constant = any(constant_in(operand) for operand in op.operands)
    if "no_contraction" in op.attributes and float_width(op.result) and not has_constant:
        first, second = map(rewriter.as_float, op.operands)
        bits = first.bits()
        first = first.with_bits(bits.with_parts([rewriter.hidden(word) for word in bits.parts]))
        op.set_operands([first.value, rewriter.disguised(second.value)])


# Integers


def _narrow_arithmetic_or_negation(rewriter: Rewriter, op: ir.Operation) -> None:
    width = integer_width(op.result)
    if width in _NARROW or (width == 32 and _is_negation(op)):
        _hide_all(rewriter, op)


def _is_negation(op: ir.Operation) -> bool:
    if op.name == "spirv.ISub":
        return constant_in(op.operands[0]) == 0
    if op.name == "spirv.IMul":
        return 2**32 - 1 in map(constant_in, op.operands)
    return op.name != "spirv.IAdd"


def _narrowing(rewriter: Rewriter, op: ir.Operation) -> None:
    (source,) = op.operands
    width = integer_width(op.result)
    if width in _NARROW and width < integer_width(source) and _may_be_negation(rewriter, source):
        _hide_operands(rewriter, op)


def _narrowing_by_mask(rewriter: Rewriter, op: ir.Operation) -> None:
    """A word that holds a narrower integer is masked after each op."""
    source, mask = op.operands
    is_narrowing = constant_in(mask) in _MASKS and integer_width(source) == 32
    if is_narrowing and _may_be_negation(rewriter, source):
        op.set_operands([rewriter.hidden(source), mask])


_MASKS = frozenset((1 << width) - 1 for width in (8, *range(16, 32)))
# These cannot negate an integer, but pass on one that is negated.
_TRANSPARENT = frozenset(
    f"spirv.{name}"
    for name in [
        "IAdd",
        "BitwiseAnd",
        "BitwiseOr",
        "ShiftLeftLogical",
        "ShiftRightLogical",
        "ShiftRightArithmetic",
        "UConvert",
        "SConvert",
        "Bitcast",
        "CompositeExtract",
        "CompositeConstruct",
        "GL.UMin",
    ]
)
_LONGEST_SEARCH = 32


def _may_be_negation(rewriter: Rewriter, value: ir.Value) -> bool:
    """False only if `value` is made of constants, memory and floats' bits, with no subtraction."""
    pending = [value]
    for _ in range(_LONGEST_SEARCH):
        if not pending:
            return False
        value = pending.pop()
        op = value.op
        if value in rewriter.hidden_values or integer_width(value) <= 1:
            continue
        if op is None:
            return True
        if op.name == "spirv.Load":
            if not is_loaded(value):
                return True
        elif op.name in _TRANSPARENT or op.name == "spirv.Select":
            pending += op.operands
        elif op.name != "spirv.Constant":
            return True
    return True


def _wide_arithmetic(rewriter: Rewriter, op: ir.Operation) -> None:
    if integer_width(op.result) == 64:
        _hide_all(rewriter, op)


def _wide_division(rewriter: Rewriter, op: ir.Operation) -> None:
    if integer_width(op.result) == 64 and not 0 < (constant_in(op.operands[1]) or 0) < 2**63:
        _hide_all(rewriter, op)


def _left_shift(rewriter: Rewriter, op: ir.Operation) -> None:
    base, count = op.operands
    if integer_width(base) != 32:
        op.set_operands([base, rewriter.hidden(count)])


def _narrow_comparison(rewriter: Rewriter, op: ir.Operation) -> None:
    if integer_width(op.operands[0]) in _NARROW:
        _disguise_second_operand(rewriter, op)


def _narrow_extreme(rewriter: Rewriter, op: ir.Operation) -> None:
    if integer_width(op.result) in _NARROW:
        a, b = op.operands
        name = _EXTREMES[op.name.removeprefix("spirv.")]
        is_first = rewriter.emit(name, [a, rewriter.disguised(b)], ir.with_element(a.type, ir.I1))
        rewriter.replace(op, rewriter.emit("spirv.Select", [is_first, a, b], a.type))


def _extension_to_64(rewriter: Rewriter, op: ir.Operation) -> None:
    if (integer_width(op.operands[0]), integer_width(op.result)) == (32, 64):
        _hide_result(rewriter, op)


WORKAROUNDS = (
    Workaround("float-choice", _FLOAT_COMPARISONS, _float_comparison),
    Workaround("negated-zero", ["FNegate"], _float_negation),
    Workaround("narrow-negation", _WRAPPING, _narrow_arithmetic_or_negation),
    Workaround("narrow-negation", ["UConvert", "SConvert"], _narrowing),
    Workaround("narrow-negation", ["BitwiseAnd"], _narrowing_by_mask),
    Workaround("conditional-sum-64", _WRAPPING, _wide_arithmetic),
    Workaround("conditional-sum-64", _DIVISIONS, _wide_division),
    Workaround("constant-shift", ["ShiftLeftLogical"], _left_shift),
    Workaround("merged-narrow-tests", COMPARISONS.values(), _narrow_comparison),
    Workaround("merged-narrow-tests", _EXTREMES, _narrow_extreme),
    Workaround("unsigned-maximum", ["GL.UMax"], _hide_operands),
    Workaround("narrow-bit-count", ["BitCount"], _hide_operands),
    Workaround("round-trip-zero", ["ConvertFToS", "ConvertFToU"], _hide_result),
    Workaround("extended-comparison", ["SConvert"], _extension_to_64),
    Workaround("inferred-zero", ["FAdd", "FSub", "FMul"], _exact_float_arithmetic),
)
