"""Rewrites the ops that the readers do not know as ops that they do. Each is imported if needed."""

from __future__ import annotations

from spirvana import ir
from spirvana.dialects.common.functions import signature
from spirvana.ir import Operation, TensorType
from spirvana.schedule.readers.host import has_tensors, needs_kernels
from spirvana.schedule.readers.translation import is_expression

_TRANSFERS = ("vector.transfer_read", "vector.transfer_write", "vector.gather", "vector.scatter")
_WITH_BODIES = ("linalg.generic", "linalg.map", "linalg.reduce", "tensor.generate", "tensor.pad")
_AFFINE_EXPRESSIONS = ("affine.apply", "affine.min", "affine.max")


def prepare(function: Operation) -> None:
    ops, types = list(function.walk()), signature(function)
    seen = {*types.inputs, *types.results, *(value.type for op in ops for value in op.results)}
    if any(isinstance(type_, ir.UnrankedTensorType) for type_ in seen):
        from spirvana.schedule.readers.unranked import bufferize_unranked

        bufferize_unranked(function)
    if any(op.name.startswith("linalg.winograd_") for op in ops):
        from spirvana.transforms.general import decompose_winograd

        decompose_winograd.run(function)
    for loop in reversed(function.find_all("scf.forall", "scf.parallel")):
        if any(map(needs_kernels, loop.walk())):
            from spirvana.schedule.readers.parallel_loops import make_sequential

            make_sequential(loop)
    for op in function.find_all(*_WITH_BODIES):
        if not _is_in_body(op):
            _prepare_body(op)
    for op in filter(has_tensors, function.find_all(*_TRANSFERS)):
        if isinstance(op.operand("base").type, TensorType) and not _is_in_body(op):
            from spirvana.schedule.readers.transfers import move_to_buffer

            move_to_buffer(op)


def _is_in_body(op: Operation) -> bool:
    return op.block is None or any(
        outer.name in (*_WITH_BODIES, "scf.parallel", "gpu.launch") for outer in op.ancestors()
    )


def _prepare_body(op: Operation) -> None:
    names = {inner.name for inner in op.walk()}
    if any(name.startswith("affine.") and name not in _AFFINE_EXPRESSIONS for name in names):
        from spirvana.transforms.loops import lower_affine

        lower_affine.run(op)
    is_only_effects = not op.body.terminator.operands and "cf.assert" in names
    if is_only_effects or not is_expression(op.body):
        from spirvana.schedule.readers.loop_nests import make_loops

        make_loops(op)
