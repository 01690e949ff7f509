"""The values of a binary's integer constants, with specialization constants at their defaults.

Array lengths and workgroup sizes need them.
"""

import operator
from collections.abc import Callable

from spirvana.binary.index import Index
from spirvana.binary.instructions import Instruction
from spirvana.errors import UnsupportedError


def signed(bits: int, width: int) -> int:
    return bits - (bits >> (width - 1) << width)


def _quotient(a: int, b: int) -> int:
    """Rounds toward zero. Division by zero is undefined, so any result will do."""
    magnitude = abs(a) // abs(b) if b else 0
    return magnitude if (a < 0) == (b < 0) else -magnitude


_MAX_WIDTH = 64

# Operations on the operands' unsigned bits, and on their signed values.
_UNSIGNED: dict[str, Callable[..., int]] = {
    "OpIAdd": operator.add,
    "OpISub": operator.sub,
    "OpIMul": operator.mul,
    "OpUDiv": _quotient,
    "OpUMod": lambda a, b: a % (b or 1),
    "OpUConvert": operator.pos,
    "OpNot": operator.invert,
    "OpShiftLeftLogical": lambda a, b: a << min(b, _MAX_WIDTH),
    "OpShiftRightLogical": operator.rshift,
    "OpBitwiseAnd": operator.and_,
    "OpBitwiseOr": operator.or_,
    "OpBitwiseXor": operator.xor,
    "OpLogicalAnd": operator.and_,
    "OpLogicalOr": operator.or_,
    "OpLogicalNot": operator.not_,
    "OpLogicalEqual": operator.eq,
    "OpLogicalNotEqual": operator.ne,
    "OpIEqual": operator.eq,
    "OpINotEqual": operator.ne,
    "OpULessThan": operator.lt,
    "OpULessThanEqual": operator.le,
    "OpUGreaterThan": operator.gt,
    "OpUGreaterThanEqual": operator.ge,
    "OpSelect": lambda condition, a, b: a if condition else b,
}
_SIGNED: dict[str, Callable[..., int]] = {
    "OpSNegate": operator.neg,
    "OpSConvert": operator.pos,
    "OpSDiv": _quotient,
    "OpSRem": lambda a, b: a - b * _quotient(a, b),
    "OpSMod": lambda a, b: a % (b or 1),
    "OpShiftRightArithmetic": lambda a, b: a >> abs(b),
    "OpSLessThan": operator.lt,
    "OpSLessThanEqual": operator.le,
    "OpSGreaterThan": operator.gt,
    "OpSGreaterThanEqual": operator.ge,
}


class Evaluation:
    """Evaluates each scalar in the order of definition, so long chains need no recursion."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._scalars: dict[int, tuple[int, int]] = {}  # Unsigned bits and width.
        for instruction in index.globals:
            width = self._width(instruction)
            bits = self._evaluate(instruction) if 0 < width <= _MAX_WIDTH else None
            if bits is not None:
                self._scalars[instruction.result or 0] = (bits % (1 << width), width)

    def get(self, constant: int) -> int | None:
        """The unsigned bits of an integer or Boolean constant, where they can be known."""
        return self._scalars[constant][0] if constant in self._scalars else None

    def integer(self, user: Instruction, constant: int) -> int:
        value = self.get(constant)
        if value is not None:
            return value
        definition = self._index[constant]
        if definition.name == "OpSpecConstantOp":
            raise UnsupportedError(
                f"{user.where()}: cannot evaluate %{constant}, a specialized "
                f"{definition.operands[0]}"
            )
        raise user.invalid(f"%{constant} must be an integer constant, but is an {definition.name}")

    def _width(self, instruction: Instruction) -> int:
        if instruction.type is None:
            return 0
        scalar = self._index[instruction.type]
        return scalar.operands[0] if scalar.name == "OpTypeInt" else scalar.name == "OpTypeBool"

    def _evaluate(self, instruction: Instruction) -> int | None:
        match instruction.name:
            case "OpConstant" | "OpSpecConstant":
                return int(instruction.operands[0])
            case "OpConstantTrue" | "OpSpecConstantTrue":
                return 1
            case "OpConstantFalse" | "OpSpecConstantFalse" | "OpConstantNull":
                return 0
            case "OpSpecConstantOp":
                return self._apply(*instruction.operands)
        return None

    def _apply(self, name: str, *operands: int) -> int | None:
        if name == "OpCompositeExtract":
            return self._extract(*operands)
        if not all(operand in self._scalars for operand in operands):
            return None
        scalars = [self._scalars[operand] for operand in operands]
        if name in _UNSIGNED:
            return _UNSIGNED[name](*(bits for bits, _ in scalars))
        if name in _SIGNED:
            return _SIGNED[name](*(signed(*scalar) for scalar in scalars))
        return None

    def _extract(self, composite: int, *path: int) -> int | None:
        for position in path:
            definition = self._index[composite]
            is_composite = definition.name in ("OpConstantComposite", "OpSpecConstantComposite")
            if not is_composite or position >= len(definition.operands):
                return None
            composite = definition.operands[position]
        return self.get(composite)
