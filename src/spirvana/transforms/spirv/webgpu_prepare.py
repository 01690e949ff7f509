"""`spirv-webgpu-prepare`: expands the instructions that WebGPU's language lacks.

    %r = spirv.IAddCarry %a, %b          %sum = spirv.IAdd %a, %b
                                    →    %wrapped = spirv.ULessThan %sum, %a
                                         %carry = spirv.Select %wrapped, %one, %zero
                                         %r = spirv.CompositeConstruct %sum, %carry

WebGPU has only 32-bit integers and no f64, so ops on other types stay.
"""

from spirvana import ir
from spirvana.dialects import spirv
from spirvana.dialects.spirv.constraints import scalar_width
from spirvana.ir import Builder, Operation, PatternRewriter, Value

_HALF_WIDTH, _HALF_MASK = 16, 0xFFFF
_F32_MAGNITUDE, _F32_INFINITY = 0x7FFF_FFFF, 0x7F80_0000


def run(root: Operation) -> None:
    ir.apply_patterns_greedily(root, [_add_with_carry, _multiply_extended, _classify])


def _on_words(op: Operation) -> bool:
    return scalar_width(op.operands[0].type) == 32


@ir.pattern("spirv.IAddCarry")
def _add_with_carry(op: Operation, rewriter: PatternRewriter) -> bool:
    if not _on_words(op):
        return False
    a, b = op.operands
    one, zero = spirv.constant(rewriter, 1, a.type), spirv.constant(rewriter, 0, a.type)
    total = spirv.iadd(rewriter, a, b)
    carry = spirv.select(rewriter, spirv.uless_than(rewriter, total, a), one, zero)
    rewriter.replace(op, [spirv.composite_construct(rewriter, [total, carry], op.result.type)])
    return True


@ir.pattern("spirv.UMulExtended", "spirv.SMulExtended")
def _multiply_extended(op: Operation, rewriter: PatternRewriter) -> bool:
    if not _on_words(op):
        return False
    a, b = op.operands
    low, high = spirv.imul(rewriter, a, b), _unsigned_high_word(rewriter, a, b)
    if op.name == "spirv.SMulExtended":
        # Read as unsigned, a negative factor is 2³² too large, which adds the other to `high`.
        for factor, other in ((a, b), (b, a)):
            sign_mask = spirv.shift_right_arithmetic(rewriter, factor, 31)
            high = spirv.isub(rewriter, high, spirv.bitwise_and(rewriter, sign_mask, other))
    rewriter.replace(op, [spirv.composite_construct(rewriter, [low, high], op.result.type)])
    return True


def _unsigned_high_word(builder: Builder, a: Value, b: Value) -> Value:
    """Long multiplication with digits of 16 bits. A product of two, plus a carry, fits a word."""

    def low(word: Value) -> Value:
        return spirv.bitwise_and(builder, word, _HALF_MASK)

    def high(word: Value) -> Value:
        return spirv.shift_right_logical(builder, word, _HALF_WIDTH)

    def multiply_add(x: Value, y: Value, carry: Value) -> Value:
        return spirv.iadd(builder, spirv.imul(builder, x, y), carry)

    a_low, a_high, b_low, b_high = low(a), high(a), low(b), high(b)
    first = multiply_add(a_high, b_low, high(spirv.imul(builder, a_low, b_low)))
    second = multiply_add(a_low, b_high, low(first))
    return spirv.iadd(builder, multiply_add(a_high, b_high, high(first)), high(second))


@ir.pattern("spirv.IsInf", "spirv.IsNan")
def _classify(op: Operation, rewriter: PatternRewriter) -> bool:
    """Tests the bits. MLIR's pass answers `false`, which WebGPU permits but changes results."""
    (x,) = op.operands
    if ir.element_type(x.type) is ir.F16:
        x = spirv.fconvert(rewriter, x, ir.with_element(x.type, ir.F32))
    if ir.element_type(x.type) is not ir.F32:
        return False
    bits = spirv.bitcast(rewriter, x, ir.with_element(x.type, ir.I32))
    magnitude = spirv.bitwise_and(rewriter, bits, _F32_MAGNITUDE)
    compare = spirv.iequal if op.name == "spirv.IsInf" else spirv.ugreater_than
    rewriter.replace(op, [compare(rewriter, magnitude, _F32_INFINITY)])
    return True
