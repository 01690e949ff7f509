"""What the workarounds have in common: an insertion point, and ways to hide a value.

Optimizers find the runs of instructions that they rewrite wrongly in many spellings. To *hide* a
value is to combine it with a zero that the driver cannot know, which parts any such run:

    %n = spirv.ISub %zero, %a : i16            %z = spirv.BitwiseOr %zero, %unknown_zero : i16
    %w = spirv.SConvert %n : i16 to i32   ->   %m = spirv.ISub %z, %a : i16
                                               %n = spirv.BitwiseOr %m, %unknown_zero : i16
                                               %w = spirv.SConvert %n : i16 to i32
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from spirvana import ir
from spirvana.dialects.spirv.types import PointerType
from spirvana.lowering.control_flow import StructuredEmitter
from spirvana.lowering.numbers.floats import Float
from spirvana.lowering.numbers.integers import Int
from spirvana.lowering.numbers.registers import Registers
from spirvana.scalars.formats import FORMATS

if TYPE_CHECKING:
    from spirvana.target import Target

_NATIVE_FLOATS = (ir.F16, ir.F32, ir.F64)
_REGROUPING = ("spirv.Bitcast", "spirv.CompositeExtract", "spirv.CompositeConstruct")


def integer_width(value: ir.Value) -> int:
    """Of an integer or of a vector's components; 0 for any other type, as for a matrix."""
    element = value.type.element if isinstance(value.type, ir.VectorType) else value.type
    return element.width if isinstance(element, ir.IntegerType) else 0


def float_width(value: ir.Value) -> int:
    """Likewise, for the floats that have arithmetic."""
    element = value.type.element if isinstance(value.type, ir.VectorType) else value.type
    return element.width if isinstance(element, ir.FloatType) and element in _NATIVE_FLOATS else 0


def producer(value: ir.Value) -> str:
    """The name of the op that gives `value`; empty for a block argument."""
    return value.owner.name if isinstance(value.owner, ir.Operation) else ""


def constant_in(value: ir.Value) -> float | None:
    """The number in all components of a constant. An integer is read as unsigned."""
    if not isinstance(value.owner, ir.Operation) or value.owner.name != "spirv.Constant":
        return None
    constant = value.owner.attributes["value"]
    if isinstance(constant, ir.DenseElementsAttr) and len(set(constant.scalars())) == 1:
        constant = constant.scalars()[0]
    if isinstance(constant, ir.IntegerAttr):
        return constant.value % (1 << integer_width(value))
    return constant.value if isinstance(constant, ir.FloatAttr) else None


def is_loaded(value: ir.Value) -> bool:
    """Whether all of `value` comes straight from memory, which hides its past from the driver.

    It may have been regrouped on the way, or carried round a loop.
    """
    pending, seen = [value], {value}
    while pending:
        value = pending.pop()
        op = value.op
        if op is None:
            sources = _passed_to(value)
        elif op.name == "spirv.Load":
            # The driver keeps an invocation's own variables in registers.
            if op.operands[0].type_as(PointerType).storage_class in ("Function", "Private"):
                return False
            continue
        else:
            sources = op.operands if op.name in _REGROUPING else ()
        if not sources:
            return False
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return True


def _passed_to(argument: ir.Value) -> Sequence[ir.Value]:
    """The values that plain branches give a block's argument. None if it can get others."""
    block = argument.owner
    assert isinstance(block, ir.Block)
    assert block.region
    edges = [each.terminator for each in block.region.blocks if block in each.terminator.successors]
    if any(edge.name != "spirv.Branch" for edge in edges):
        return ()
    return [edge.operands[argument.index] for edge in edges]


class Rewriter(StructuredEmitter):
    """Emits ops into a finished module, ahead of the op that a workaround is looking at."""

    def __init__(self, module: ir.Operation, target: Target) -> None:
        super().__init__(module, target)
        self.registers = Registers(self)
        self.hidden_values: set[ir.Value] = set()
        self._copies: dict[tuple[ir.Block, str, ir.Value], ir.Value] = {}
        # Debug information at module scope must stay ahead of all functions.
        self.symbols_before = next((op for op in module.body.ops if op.name == "spirv.func"), None)
        for op in module.body.ops:
            name = op.attributes.get("built_in")
            if op.name == "spirv.GlobalVariable" and isinstance(name, ir.StringAttr):
                self.builtins[name.value] = op

    def move_to(self, op: ir.Operation) -> None:
        assert op.block
        self.block, self.before, self.location = op.block, op, op.location

    def move_after(self, op: ir.Operation) -> None:
        self.move_to(op)
        self.before = op.next

    def replace(self, op: ir.Operation, value: ir.Value) -> None:
        """Replaces `op` by `value`, whose type may differ in signedness."""
        op.replace_with([self.registers.bitcast(value, op.result.type)])

    def replace_uses(self, value: ir.Value, build: Callable[[ir.Value], ir.Value]) -> None:
        """Gives `build(value)` to the ops that have used `value` so far."""
        users = list(value.users)
        new = build(value)
        for user in users:
            user.set_operands([new if operand is value else operand for operand in user.operands])

    def as_float(self, value: ir.Value) -> Float:
        number = constant_in(value)
        if number is not None and not math.isnan(number):
            value = self.constant(value.type, number)  # So that `Float.known` sees it.
        return Float(self.registers, [value], FORMATS[f"f{float_width(value)}"])

    def as_int(self, value: ir.Value) -> Int:
        width = integer_width(value)
        signless = ir.with_element(value.type, ir.IntegerType(width))
        return Int(self.registers, [self.registers.bitcast(value, signless)], width)

    def input(self, name: str, type_: ir.Type) -> ir.Value:
        """A built-in as `type_`, though the module may have declared it with a sign."""
        return self.registers.bitcast(self.builtin(name, type_), type_)

    def unknown_zero(self, type_: ir.Type) -> ir.Value:
        """A zero that the driver cannot know. Each function computes it once."""

        def build() -> ir.Value:
            if isinstance(type_, ir.VectorType):
                return self.registers.vector([self.unknown_zero(type_.element)] * type_.count)
            if type_ is not ir.I32:
                # Extending with zeros would give the upper bits away.
                name = "spirv.Bitcast" if ir.byte_size(type_) == 4 else "spirv.SConvert"
                return self.emit(name, [self.unknown_zero(ir.I32)], type_)
            # A running kernel has at least one workgroup, so the leading bit of their count is 1.
            count = self.extract(self.input("NumWorkgroups", ir.VectorType((3,), ir.I32)), 0)
            place = self.emit("spirv.GL.FindUMsb", [count], type_)
            one = self.emit("spirv.ShiftRightLogical", [count, place], type_)
            return self.emit("spirv.ISub", [one, self.constant(type_, 1)], type_)

        return self.once(("unknown zero", type_), build)

    def hidden(self, value: ir.Value) -> ir.Value:
        """The same integers, whose origin the driver cannot see."""
        if value in self.hidden_values or is_loaded(value):
            return value
        copy = self._copy("spirv.BitwiseOr", value)
        self.hidden_values.add(copy)
        return copy

    def disguised(self, value: ir.Value) -> ir.Value:
        """The same numbers, which the driver cannot match with `value` even if that is hidden."""
        return self._copy("spirv.BitwiseXor", value)

    def _copy(self, name: str, value: ir.Value) -> ir.Value:
        # Ops are visited in their order, so an earlier copy in the same block dominates.
        key = (self.block, name, value)
        if key not in self._copies:
            if float_width(value):
                number = Float(self.registers, [value], FORMATS[f"f{float_width(value)}"])
                bits = number.bits()
                words = [self._copy(name, word) for word in bits.parts]
                self._copies[key] = number.with_bits(bits.with_parts(words)).value
            else:
                zero = self.unknown_zero(value.type)
                self._copies[key] = self.emit(name, [value, zero], value.type)
        return self._copies[key]


class Workaround(NamedTuple):
    """What is done for one quirk to the ops of some names."""

    quirk: str
    mnemonics: Iterable[str]
    """The names of the ops, without `spirv.`"""
    apply: Callable[[Rewriter, ir.Operation], None]
