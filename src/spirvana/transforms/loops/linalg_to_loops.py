"""`convert-linalg-to-loops`: rewrites structured `linalg` ops on memrefs into `scf.for` nests."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.linalg.form import Structure, is_structured, structure
from spirvana.ir import (
    DYNAMIC,
    INDEX,
    AffineDim,
    Builder,
    IntegerAttr,
    MemRefType,
    Operation,
    TensorType,
    Value,
)
from spirvana.transforms.gpu.outline_kernels import KERNEL_OPS, referenced_symbols
from spirvana.transforms.index_builder import constant, for_loop
from spirvana.transforms.loops.lower_affine import expand

if TYPE_CHECKING:
    from collections.abc import Sequence


def run(module: Operation, *, kernels_only: bool = False) -> None:
    """With `kernels_only`, the ops that the host reaches are left for `linalg-to-gpu`."""
    roots = [module]
    if kernels_only:
        roots = [op for op in module.walk() if op.name in KERNEL_OPS and not _has_tensors(op)]
        roots += [symbol for root in roots for symbol in referenced_symbols(root)]
    for op in dict.fromkeys(op for root in roots for op in root.walk()):
        if is_structured(op) and not op.results:
            _rewrite(op)


def _has_tensors(op: Operation) -> bool:
    return any(isinstance(result.type, TensorType) for result in op.results)


def _rewrite(op: Operation) -> None:
    builder, form = Builder.ahead_of(op), structure(op)
    extents = _extents(builder, form)
    zero, one = constant(builder, 0), constant(builder, 1)

    def nest(counters: list[Value]) -> Sequence[Value]:
        if len(counters) == len(form.iterators):
            _iteration(builder, form, counters)
            return ()
        bounds = (zero, extents[len(counters)], one)
        return for_loop(builder, bounds, (), lambda counter, _: nest([*counters, counter]))

    nest([])
    op.erase()


def _extents(builder: Builder, form: Structure) -> dict[int, Value]:
    extents: dict[int, Value] = {}
    for operand, map_ in zip((*form.inputs, *form.outputs), form.maps, strict=True):
        for axis, expr in enumerate(map_.results):
            if isinstance(expr, AffineDim) and expr.position not in extents:
                size = operand.type_as(MemRefType).shape[axis]
                extents[expr.position] = (
                    builder.value("memref.dim", (operand, constant(builder, axis)), INDEX)
                    if size == DYNAMIC
                    else constant(builder, size)
                )
    return extents


def _iteration(builder: Builder, form: Structure, counters: Sequence[Value]) -> None:
    places = [
        [operand, *(expand(builder, expr, counters, map_.dims) for expr in map_.results)]
        for operand, map_ in zip((*form.inputs, *form.outputs), form.maps, strict=True)
    ]
    values: dict[Value, Value] = {}
    for argument, place in zip(form.body.arguments, places, strict=True):
        if not isinstance(place[0].type, MemRefType):
            values[argument] = place[0]
        elif argument.users:
            values[argument] = builder.value("memref.load", place, argument.type)
    copies = [builder.insert(op.clone(values)) for op in form.body.ops[:-1]]
    yielded = form.body.terminator.operands
    for value, place in zip(yielded, places[len(form.inputs) :], strict=True):
        builder.create("memref.store", [values.get(value, value), *place])
    for index in [op for copy in copies for op in copy.walk() if op.name == "linalg.index"]:
        index.replace_with([counters[index.attr("dim", IntegerAttr).value]])
