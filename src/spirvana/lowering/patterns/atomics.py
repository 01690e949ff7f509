"""Atomic updates: one instruction where there is one, else a compare-exchange loop on a word."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.errors import UnsupportedError
from spirvana.ir import F32, F64, I32, I64, IntegerAttr, MemRefType, Operation, Type, Value
from spirvana.lowering.memory import access, addresses, buffers
from spirvana.lowering.memory.buffers import WORD, KernelBuffer

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.lowering.context import ConversionPattern, LoweringContext
    from spirvana.lowering.memory.addresses import Index

    Update = Callable[[Value], Value]

# By the number of `arith.atomic_rmw_kind`: the combining kind, and the instruction for integers.
KINDS = (
    ("add", None),
    ("add", "spirv.AtomicIAdd"),
    ("and", "spirv.AtomicAnd"),
    ("assign", "spirv.AtomicExchange"),
    ("maximumf", None),
    ("maxnumf", None),
    ("maxsi", "spirv.AtomicSMax"),
    ("maxui", "spirv.AtomicUMax"),
    ("minimumf", None),
    ("minnumf", None),
    ("minsi", "spirv.AtomicSMin"),
    ("minui", "spirv.AtomicUMin"),
    ("mul", None),
    ("mul", None),
    ("or", "spirv.AtomicOr"),
    ("xor", "spirv.AtomicXor"),
)
_FLOAT_ADD: dict[Type, str] = {F32: "AtomicFloat32AddEXT", F64: "AtomicFloat64AddEXT"}


def _atomic_rmw(ctx: LoweringContext, op: Operation) -> None:
    operand, memref, *indices = op.operands
    value, type_ = ctx.get(operand), operand.type
    kind, instruction = KINDS[op.attr("kind", IntegerAttr).value]

    def update(old: Value) -> Value:
        return value if kind == "assign" else ctx.numbers.combine(kind, old, value, type_)

    def direct(buffer: KernelBuffer, position: Index) -> Value | None:
        name, unit = instruction, _word_type(ctx, type_)
        if kind == "add" and type_ in _FLOAT_ADD:
            # The capability says nothing of Workgroup memory, which is a feature of its own.
            native = ctx.supports(_FLOAT_ADD[type_]) and buffer.packed
            name, unit = "spirv.EXT.AtomicFAdd" if native else None, type_
        fills_word = getattr(type_, "width", ctx.index_width) == 8 * buffers.unit_size(unit)
        if not (name and fills_word and (buffer.any_unit or buffer.unit is unit)):
            return None
        if unit is I64:
            _require_wide_atomics(ctx, buffer, type_)
        operands = (buffer.address(ctx, unit, position), *ctx.numbers.pack(value, type_, unit))
        old = ctx.emit_effect(name, operands, [unit], ctx.barriers.atomic_attributes(buffer))
        return ctx.numbers.unpack(old.results, type_)

    _update(ctx, op, memref, indices, update, direct)


def _generic_atomic_rmw(ctx: LoweringContext, op: Operation) -> None:
    def update(old: Value) -> Value:
        return ctx.get(ctx.lower_body(op.regions[0], [old]).operands[0])

    _update(ctx, op, op.operands[0], op.operands[1:], update, lambda *_: None)


def _require_wide_atomics(ctx: LoweringContext, buffer: KernelBuffer, element: Type) -> None:
    ctx.require("Int64Atomics", f"an atomic update of {element}")
    if buffer.storage == "Workgroup" and "Int64Atomics" in ctx.target.buffer_only_atomics:
        raise UnsupportedError(
            f"the target has atomic updates of {element} for buffers, but not for workgroup memory"
        )


def _word_type(ctx: LoweringContext, type_: Type) -> Type:
    return I32 if buffers.stored_size(ctx, type_) <= WORD else I64


def _update(
    ctx: LoweringContext,
    op: Operation,
    memref: Value,
    indices: Sequence[Value],
    update: Update,
    direct: Callable[[KernelBuffer, Index], Value | None],
) -> None:
    view, element = ctx.memref(memref), memref.type_as(MemRefType).element
    start = view.position(ctx, [ctx.get(index) for index in indices])

    def in_buffer(buffer: KernelBuffer) -> list[Value]:
        position = access.safe_position(ctx, buffer, start)
        if buffer.storage in ("Function", "Private"):
            alone = view._replace(buffers=(buffer,))
            old = access.read(ctx, alone, position, element)
            access.write(ctx, alone, position, update(old), element)
            return [old]
        if buffer.storage == "Uniform":
            raise UnsupportedError("Uniform memory cannot be written")
        ctx.barriers.note(buffer, None, reads=True, writes=True)
        return [direct(buffer, position) or _exchange_loop(ctx, buffer, position, element, update)]

    ctx.set(op.result, access.in_buffer(ctx, view, in_buffer)[0])


def _exchange_loop(
    ctx: LoweringContext, buffer: KernelBuffer, position: Index, element: Type, update: Update
) -> Value:
    numbers, size, word = ctx.numbers, buffers.stored_size(ctx, element), _word_type(ctx, element)
    if word is I64:
        _require_wide_atomics(ctx, buffer, element)
    if not (buffer.any_unit or buffer.unit is word):
        raise UnsupportedError(
            f"compare-exchange must reach {element} as {word}, which takes the whole kernel; "
            "use convert-gpu-to-spirv"
        )
    shift = None
    if buffer.packed and size < WORD:
        address, shift = access.word_and_shift(ctx, buffer, position, size)
    else:
        address = buffer.address(ctx, word, position)

    def attempt(carried: list[Value]) -> tuple[Value, list[Value]]:
        [expected] = carried
        field = expected
        if shift:
            field = addresses.binary(ctx, "spirv.ShiftRightLogical", expected, shift)
        old = numbers.unpack([field], element)
        [wanted] = numbers.pack(update(old), element, word)
        if shift:
            rest = access.field_mask(ctx, size, shift)
            others = addresses.binary(ctx, "spirv.BitwiseAnd", expected, rest)
            placed = addresses.binary(ctx, "spirv.ShiftLeftLogical", wanted, shift)
            wanted = addresses.binary(ctx, "spirv.BitwiseOr", others, placed)
        attrs = ctx.barriers.atomic_attributes(buffer, "equal_semantics", "unequal_semantics")
        operands = (address, wanted, expected)
        found = ctx.emit_effect("spirv.AtomicCompareExchange", operands, [word], attrs).result
        return ctx.test("spirv.INotEqual", found, expected), [found, old]

    attrs = ctx.barriers.atomic_attributes(buffer)
    first = ctx.emit_effect("spirv.AtomicLoad", (address,), [word], attrs).result
    return ctx.loop([first], attempt, lambda forwarded: forwarded[:1])[1]


PATTERNS: dict[str, ConversionPattern] = {
    "memref.atomic_rmw": _atomic_rmw,
    "memref.generic_atomic_rmw": _generic_atomic_rmw,
}
