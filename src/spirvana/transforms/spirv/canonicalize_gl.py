"""`spirv-canonicalize-gl`: finds instructions of GLSL.std.450 that are spelt out.

    %0 = spirv.SLessThan %low, %x
    %1 = spirv.Select %0, %x, %low
    %2 = spirv.SLessThan %1, %high           →    %3 = spirv.GL.SClamp %x, %low, %high
    %3 = spirv.Select %2, %1, %high

A clamp is undefined for a NaN and for `low > high`, where the selects are not. That is why
`canonicalize` does not do this.
"""

from spirvana import ir
from spirvana.dialects import spirv
from spirvana.dialects.spirv.folding import must_stay
from spirvana.dialects.spirv.ops.common import enclosing_module
from spirvana.ir import Operation, PatternRewriter, Value
from spirvana.transforms.spirv.modules import is_opencl

_CLAMPS = {
    "spirv.FOrdLessThan": "FClamp",
    "spirv.FOrdLessThanEqual": "FClamp",
    "spirv.SLessThan": "SClamp",
    "spirv.SLessThanEqual": "SClamp",
    "spirv.ULessThan": "UClamp",
    "spirv.ULessThanEqual": "UClamp",
}


def run(root: Operation) -> None:
    ir.apply_patterns_greedily(root, [_clamp, _length_of_scalar])


@ir.pattern("spirv.GL.Length")
def _length_of_scalar(op: Operation, rewriter: PatternRewriter) -> bool:
    (operand,) = op.operands
    if operand.type is not op.result.type or must_stay(op):
        return False
    rewriter.replace(op, [spirv.gl(rewriter, "FAbs", operand)])
    return True


@ir.pattern("spirv.Select")
def _clamp(op: Operation, rewriter: PatternRewriter) -> bool:
    module = enclosing_module(op)
    test = op.operand("condition").defined_by(*_CLAMPS)
    if test is None or must_stay(op) or (module and is_opencl(module)):
        return False
    found = _clamped(op, test)
    if found is None or _are_crossed(_CLAMPS[test.name], *found[1:]):
        return False
    rewriter.replace(op, [spirv.gl(rewriter, _CLAMPS[test.name], *found)])
    return True


def _as_choice(value: Value, comparison: str) -> tuple[Value, ...] | None:
    """(a, b, c, d) for `a < b ? c : d`."""
    select = value.defined_by("spirv.Select")
    test = select.operand("condition").defined_by(comparison) if select else None
    return (*test.operands, *select.operands[1:]) if select and test else None


def _clamped(select: Operation, test: Operation) -> tuple[Value, Value, Value] | None:
    """The value, the lower bound and the upper bound."""
    (left, right), (_, if_true, if_false) = test.operands, select.operands
    # raised = low < x ? x : low;  raised < high ? raised : high
    if (left, right) == (if_true, if_false) and (raised := _as_choice(if_true, test.name)):
        low, x = raised[:2]
        if raised[2:] == (x, low):
            return x, low, right
    # raised = x < low ? low : x;  high < x ? high : raised
    if left is if_true and (raised := _as_choice(if_false, test.name)):
        x, low = raised[:2]
        if x is right and raised[2:] == (low, x):
            return x, low, left
    return None


def _are_crossed(clamp: str, low: Value, high: Value) -> bool:
    """Whether the bounds are constants in the wrong order."""
    lowest, highest = ir.constant_number(low), ir.constant_number(high)
    if lowest is None or highest is None:
        return False
    element = ir.element_type(low.type)
    if isinstance(element, ir.IntegerType):
        reading = ir.IntegerType(element.width, "u" if clamp == "UClamp" else "s")
        lowest, highest = (ir.integer_attr(int(n), reading).value for n in (lowest, highest))
    return not lowest <= highest
