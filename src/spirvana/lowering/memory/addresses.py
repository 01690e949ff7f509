"""Arithmetic on indices that are either known or SPIR-V values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.ir import IntegerType, Operation, Value

if TYPE_CHECKING:
    from collections.abc import Iterable

    from spirvana.ir import Type
    from spirvana.lowering.memory.emitter import MemoryEmitter

Index = int | Value

_DIVISION_DEPTH = 6


def fold(ctx: MemoryEmitter, index: Index) -> Index:
    if isinstance(index, int):
        return index
    known = ctx.known(index)
    return known if isinstance(known, int) else index


def value(ctx: MemoryEmitter, index: Index) -> Value:
    return index if isinstance(index, Value) else ctx.constant(ctx.index_type, index)


def _is_erased(index: Index) -> bool:
    """A partial conversion takes back what it emitted for an op that it then gives up on."""
    return isinstance(index, Value) and isinstance(index.owner, Operation) and not index.owner.block


def binary(ctx: MemoryEmitter, name: str, a: Index, b: Index) -> Value:
    """A known operand takes the type of the other."""
    key = (ctx.block, name, a, b)
    result = ctx.address_terms.get(key)
    if result is None or _is_erased(result):
        type_ = next((x.type for x in (a, b) if isinstance(x, Value)), ctx.index_type)
        operands = [x if isinstance(x, Value) else ctx.constant(type_, x) for x in (a, b)]
        result = ctx.address_terms[key] = ctx.emit(name, operands, type_)
    return result


def add(ctx: MemoryEmitter, a: Index, b: Index) -> Index:
    a, b = fold(ctx, a), fold(ctx, b)
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    if a == 0:
        return b
    return a if b == 0 else binary(ctx, "spirv.IAdd", a, b)


def multiply(ctx: MemoryEmitter, a: Index, b: Index) -> Index:
    a, b = fold(ctx, a), fold(ctx, b)
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    if 0 in (a, b):
        return 0
    if a == 1:
        return b
    return a if b == 1 else binary(ctx, "spirv.IMul", a, b)


def product(ctx: MemoryEmitter, factors: Iterable[Index]) -> Index:
    result: Index = 1
    for factor in factors:
        result = multiply(ctx, result, factor)
    return result


def divide(ctx: MemoryEmitter, a: Index, b: Index) -> Index:
    """Of numbers that are not negative, rounding down."""
    a, b = fold(ctx, a), fold(ctx, b)
    if isinstance(a, int) and isinstance(b, int):
        return a // max(b, 1)
    return a if b == 1 else binary(ctx, "spirv.UDiv", a, b)


def remainder(ctx: MemoryEmitter, a: Index, b: Index) -> Index:
    a, b = fold(ctx, a), fold(ctx, b)
    if isinstance(a, int) and isinstance(b, int):
        return a % max(b, 1)
    return 0 if b == 1 else binary(ctx, "spirv.UMod", a, b)


def shift_down(
    ctx: MemoryEmitter, index: Index, divisor: int, depth: int = _DIVISION_DEPTH
) -> Index:
    """Divides by a power of two, rounding down.

    The division moves inside sums and products. A driver can then fold the constant terms of
    neighbouring accesses into their instructions, which it cannot do across a shift:

        (row * 64 + i * 4 + 8) / 4   ->   row * 16 + i + 2
    """
    index = fold(ctx, index)
    if isinstance(index, int):
        return index // divisor
    if divisor == 1:
        return index
    key = (ctx.block, index, divisor)
    if key not in ctx.quotients or _is_erased(ctx.quotients[key]):
        ctx.quotients[key] = _quotient(ctx, index, divisor, depth)
    return ctx.quotients[key]


def _quotient(ctx: MemoryEmitter, index: Value, divisor: int, depth: int) -> Index:
    op = index.op
    if op and depth and op.name in ("spirv.IAdd", "spirv.IMul"):
        for term, other in (op.operands[::-1], op.operands):
            if _is_multiple(ctx, term, divisor, depth - 1):
                quotient = shift_down(ctx, term, divisor, depth - 1)
                if op.name == "spirv.IMul":
                    return multiply(ctx, other, quotient)
                return add(ctx, shift_down(ctx, other, divisor, depth - 1), quotient)
    return binary(ctx, "spirv.ShiftRightArithmetic", index, divisor.bit_length() - 1)


def _is_multiple(ctx: MemoryEmitter, index: Value, divisor: int, depth: int) -> bool:
    known, op = ctx.known(index), index.op
    if isinstance(known, int):
        return known % divisor == 0
    if not (op and depth and op.name in ("spirv.IAdd", "spirv.IMul")):
        return False
    combine = all if op.name == "spirv.IAdd" else any
    return combine(_is_multiple(ctx, term, divisor, depth - 1) for term in op.operands)


def resize(ctx: MemoryEmitter, number: Value, type_: Type) -> Value:
    """An integer that is not negative, in another width."""
    assert isinstance(type_, IntegerType)
    return number if number.type is type_ else ctx.emit("spirv.UConvert", (number,), type_)
