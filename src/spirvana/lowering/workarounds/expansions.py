"""The workarounds that replace one instruction by several plain ones.

`target/quirks.py` describes the fault behind each.
"""

import math

from spirvana import ir
from spirvana.dialects.spirv.enums import enum
from spirvana.lowering.emitter import reference
from spirvana.lowering.numbers.arithmetic import round_to_even_by_floor
from spirvana.lowering.numbers.components import choose, outline
from spirvana.lowering.numbers.conversions import float_to_words, widen
from spirvana.lowering.numbers.floats import Float
from spirvana.lowering.numbers.integers import Int, integer_constant, long_division
from spirvana.lowering.workarounds.rewriter import (
    Rewriter,
    Workaround,
    constant_in,
    float_width,
    integer_width,
    is_loaded,
)
from spirvana.scalars.formats import F32

_LARGEST_SUBGROUP = 128


def _widening(rewriter: Rewriter, op: ir.Operation) -> None:
    (source,) = op.operands
    if not 0 < float_width(source) < float_width(op.result) or is_loaded(source):
        return
    if float_width(source) == 16:
        op.set_operands([_hidden_in_pairs(rewriter, source)])
    else:
        x = rewriter.as_float(source)
        op.set_operands([x.with_bits(x.bits().extreme("ult", -2)).value])


def _hidden_in_pairs(rewriter: Rewriter, halves: ir.Value) -> ir.Value:
    """NVIDIA rounds two floats into one word eight times as fast as each into 16 bits."""
    registers = rewriter.registers
    count = registers.count(halves.type)
    if count % 2:
        halves = registers.vector([*registers.scalars(halves), rewriter.constant(ir.F16, 0)])
    words = registers.bitcast(halves, registers.integer_type(32, (count + 1) // 2))
    hidden = registers.bitcast(rewriter.hidden(words), halves.type)
    return registers.vector(registers.scalars(hidden)[:count]) if count % 2 else hidden


def _conversion_to_64(rewriter: Rewriter, op: ir.Operation) -> None:
    if integer_width(op.result) == 64 and float_width(op.operands[0]):
        x = widen(rewriter.as_float(op.operands[0]))
        rewriter.replace(op, float_to_words(x, signed=op.name == "spirv.ConvertFToS").value)


def _vector_division(rewriter: Rewriter, op: ir.Operation) -> None:
    if integer_width(op.result) != 64 or not isinstance(op.result.type, ir.VectorType):
        return
    a, b = map(rewriter.as_int, op.operands)
    if op.name in ("spirv.UDiv", "spirv.UMod"):
        quotient = outline("udiv64", long_division, a, b)
    else:
        quotient = outline("udiv64", long_division, abs(a), abs(b)).negate_if((a ^ b).is_negative())
    result: Int = quotient if op.name.endswith("Div") else a - quotient * b
    if op.name == "spirv.SMod":  # It has the sign of the divisor.
        result = choose(result.is_nonzero() & (result ^ b).is_negative(), result + b, result)
    rewriter.replace(op, result.value)


def _unsigned_conversion(rewriter: Rewriter, op: ir.Operation) -> None:
    (source,) = op.operands
    if integer_width(source) == float_width(op.result) == 32 and _may_have_top_bit(source):
        word = rewriter.as_int(source)
        high, low = (
            Float.from_integer(half, F32, signed=True) for half in (word >> 16, word & 0xFFFF)
        )
        rewriter.replace(op, (high * 65536 + low).value)


def _may_have_top_bit(word: ir.Value) -> bool:
    """False for what most conversions are of: bytes, fields of bits and truth values."""
    if extension := word.defined_by("spirv.UConvert"):
        return integer_width(extension.operands[0]) >= 32
    if mask := word.defined_by("spirv.BitwiseAnd"):
        return (constant_in(mask.operands[1]) or 2**31) >= 2**31
    if shift := word.defined_by("spirv.ShiftRightLogical"):
        return not constant_in(shift.operands[1])
    if choice := word.defined_by("spirv.Select"):
        return any(constant_in(option) not in (0, 1) for option in choice.operands[1:])
    return True


def _rounding(rewriter: Rewriter, op: ir.Operation) -> None:
    if float_width(op.result) == 64:
        rewriter.replace(op, round_to_even_by_floor(rewriter.as_float(op.operands[0])).value)


def _arithmetic_with_zero(rewriter: Rewriter, op: ir.Operation) -> None:
    if "no_contraction" not in op.attributes or not float_width(op.result):
        return
    first, second = op.operands
    if op.name == "spirv.FSub" and first is second:
        x = rewriter.as_float(first)
        rewriter.replace(op, choose(x.is_finite(), x.lift(0), math.nan).value)
    elif constant_in(first) == 0 or constant_in(second) == 0:
        a, b = rewriter.as_float(first), rewriter.as_float(second)
        rewriter.replace(op, _WITH_ZERO[op.name](a, b).value)


def _sum_with_zero(a: Float, b: Float) -> Float:
    zero, x = (a, b) if a.known == 0 else (b, a)
    if zero.known is not None and math.copysign(1, zero.known) < 0:
        return x
    return choose(x.bits().compare("eq", x.format.sign_mask), zero, x)  # -0 + 0 is 0.


def _difference_with_zero(a: Float, b: Float) -> Float:
    negated = b.with_bits(b.bits() ^ b.format.sign_mask) if b.known is None else b.lift(-b.known)
    return _sum_with_zero(a, negated)


def _product_with_zero(a: Float, b: Float) -> Float:
    zero, x = (a, b) if a.known == 0 else (b, a)
    return choose(x.is_finite(), zero.times_sign(x), math.nan)


def _quotient_with_zero(a: Float, b: Float) -> Float:
    if b.known is not None and b.known == 0:
        infinity = a.lift(math.copysign(math.inf, b.known))
        return choose(abs(a) > 0, infinity.times_sign(a), math.nan)
    return choose(abs(b) > 0, a.times_sign(b), math.nan)


_WITH_ZERO = {
    "spirv.FAdd": _sum_with_zero,
    "spirv.FSub": _difference_with_zero,
    "spirv.FMul": _product_with_zero,
    "spirv.FDiv": _quotient_with_zero,
}


def _subgroup_count(rewriter: Rewriter, address: ir.Operation) -> None:
    variable = rewriter.builtins.get("NumSubgroups")
    if variable is None or address.attr("variable", ir.SymbolRefAttr).root != variable.symbol_name:
        return
    for load in [user for user in address.result.users if user.name == "spirv.Load"]:
        rewriter.move_after(load)
        rewriter.replace_uses(load.result, lambda reported: _at_least_needed(rewriter, reported))


def _at_least_needed(rewriter: Rewriter, reported: ir.Value) -> ir.Value:
    total = _invocations(rewriter)
    full = rewriter.target.subgroup_size or _LARGEST_SUBGROUP
    if total is None or (total.known is not None and total.known % full == 0):
        return reported
    needed = (total - 1) // rewriter.as_int(rewriter.input("SubgroupSize", ir.I32)) + 1
    count = rewriter.as_int(reported).extreme("ugt", needed)
    return rewriter.registers.bitcast(count.value, reported.type)


def _invocations(rewriter: Rewriter) -> Int | None:
    """Of a workgroup, unless the module's entry points disagree."""
    sizes = set()
    for op in rewriter.module.body.ops:
        is_size = op.attributes.get("built_in") is ir.StringAttr("WorkgroupSize")
        if is_size and op.name == "spirv.SpecConstantComposite":
            name = reference(op)
            type_ = op.attr("type", ir.TypeAttr).value
            size = rewriter.declare(op, "spirv.mlir.referenceof", type_, {"spec_const": name})
            x, y, z = rewriter.as_int(size).components()
            return x * y * z
        if op.attributes.get("execution_mode") is enum("ExecutionMode", "LocalSize"):
            axes = op.attr("values", ir.ArrayAttr).values
            sizes.add(math.prod(axis.value for axis in axes if isinstance(axis, ir.IntegerAttr)))
    return integer_constant(rewriter.registers, 32, list(sizes)) if len(sizes) == 1 else None


WORKAROUNDS = (
    Workaround("dropped-narrowing", ["FConvert"], _widening),
    Workaround("conversion-to-64", ["ConvertFToS", "ConvertFToU"], _conversion_to_64),
    Workaround("unsigned-conversion", ["ConvertUToF"], _unsigned_conversion),
    Workaround("vector-division-64", ["UDiv", "UMod", "SDiv", "SRem", "SMod"], _vector_division),
    Workaround("round-even-64", ["GL.RoundEven"], _rounding),
    Workaround("folded-zero", ["FAdd", "FSub", "FMul", "FDiv"], _arithmetic_with_zero),
    Workaround("partial-subgroup", ["mlir.addressof"], _subgroup_count),
)
