"""`convert-linalg-to-loops`: rewrites structured `linalg` ops on memrefs into `scf.for` nests.

    linalg.add ins(%a, %b) outs(%c)          scf.for %i = %c0 to %c8 step %c1 {
      : memref<8xf32>                          %x = memref.load %a[%i]
                                        →      %y = memref.load %b[%i]
                                               %z = arith.addf %x, %y
                                               memref.store %z, %c[%i]
                                             }

This is the meaning of `linalg` in its shortest form. `schedule` makes the fast one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects import arith, memref, scf
from spirvana.dialects.common.checks import tensors_among, types_of
from spirvana.dialects.linalg.form import Structure, is_structured, structure
from spirvana.ir import (
    DYNAMIC,
    AffineDim,
    Builder,
    IntegerAttr,
    MemRefType,
    Operation,
    TensorType,
    Value,
)
from spirvana.transforms.kernel_ops import KERNEL_OPS, referenced_symbols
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
        if is_structured(op) and not tensors_among(*types_of(op.operands)):
            _rewrite(op)


def _has_tensors(op: Operation) -> bool:
    return any(isinstance(result.type, TensorType) for result in op.results)


def _rewrite(op: Operation) -> None:
    builder, form = Builder.ahead_of(op), structure(op)
    extents = _extents(builder, form)
    zero, one = arith.constant(builder, 0), arith.constant(builder, 1)
    axes = [(zero, extents[loop], one) for loop in range(len(form.iterators))]
    scf.for_nest(builder, axes, (), lambda counters, _: _iteration(builder, form, counters))
    op.erase()


def _extents(builder: Builder, form: Structure) -> dict[int, Value]:
    """Each loop runs over the first dimension that it indexes by itself."""
    extents: dict[int, Value] = {}
    for operand, map_ in zip((*form.inputs, *form.outputs), form.maps, strict=True):
        for axis, expr in enumerate(map_.results):
            if isinstance(expr, AffineDim) and expr.position not in extents:
                size = operand.type_as(MemRefType).shape[axis]
                extents[expr.position] = (
                    memref.dim(builder, operand, axis)
                    if size == DYNAMIC
                    else arith.constant(builder, size)
                )
    return extents


def _iteration(builder: Builder, form: Structure, counters: Sequence[Value]) -> None:
    """Loads an element of each operand, runs a copy of the body, and stores what it yields."""
    operands = [*form.inputs, *form.outputs]
    indices = [[expand(builder, expr, counters, m.dims) for expr in m.results] for m in form.maps]
    values: dict[Value, Value] = {}
    for argument, operand, at in zip(form.body.arguments, operands, indices, strict=True):
        if not isinstance(operand.type, MemRefType):
            values[argument] = operand
        elif argument.users:
            values[argument] = memref.load(builder, operand, at)
    copies = [builder.insert(op.clone(values)) for op in form.body.ops[:-1]]
    yielded = form.body.terminator.operands
    for value, output, at in zip(yielded, form.outputs, indices[len(form.inputs) :], strict=True):
        memref.store(builder, values.get(value, value), output, at)
    for copy in copies:
        for index in copy.find_all("linalg.index"):
            index.replace_with([counters[index.attr("dim", IntegerAttr).value]])
