"""The values of a binary's integer constants, which array lengths and workgroup sizes need."""

from collections.abc import Mapping

from spirvana.binary.index import Index
from spirvana.binary.instructions import Instruction
from spirvana.errors import UnsupportedError
from spirvana.scalars import spirv_integers
from spirvana.scalars.integers import signed

__all__ = ["Evaluation", "signed"]

_MAX_WIDTH = 64


class Evaluation:
    """Evaluates each scalar in the order of definition, so long chains need no recursion."""

    def __init__(self, index: Index, specialization: Mapping[int, int] | None = None) -> None:
        """`specialization` has the bits of the constants that are not at their defaults, by id."""
        self._specialization = specialization or {}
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
        spec_id = self._index.decoration(instruction.result or 0, "SpecId")
        if spec_id and spec_id[0] in self._specialization:
            return self._specialization[spec_id[0]]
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
        numbers = [self._scalars[operand][0] for operand in operands]
        width = self._scalars[operands[0]][1]
        if name == "OpSelect":
            condition, if_true, if_false = numbers
            return if_true if condition else if_false
        if name in ("OpUConvert", "OpSConvert"):
            return signed(numbers[0], width) if name == "OpSConvert" else numbers[0]
        if name.removeprefix("Op") in spirv_integers.INSTRUCTIONS:
            # Where the result is undefined, any will do.
            return spirv_integers.apply(name.removeprefix("Op"), numbers, width) or 0
        return None

    def _extract(self, composite: int, *path: int) -> int | None:
        for position in path:
            definition = self._index[composite]
            is_composite = definition.name in ("OpConstantComposite", "OpSpecConstantComposite")
            if not is_composite or position >= len(definition.operands):
                return None
            composite = definition.operands[position]
        return self.get(composite)
