"""Turns unranked tensors into unranked memrefs, which host code can pass on and print.

Nothing computes on a tensor without a rank, so the scheduler need never see one:

    %u = tensor.cast %t : tensor<2xf32> to tensor<*xf32>

becomes

    %b = bufferization.to_buffer %t : tensor<2xf32> to memref<2xf32>
    %u = memref.cast %b : memref<2xf32> to memref<*xf32>
"""

from spirvana import ir
from spirvana.dialects import bufferization
from spirvana.dialects.common.functions import signature
from spirvana.ir import Operation, UnrankedTensorType

_ON_MEMREFS = {"tensor.dim": "memref.dim", "tensor.rank": "memref.rank"}
_CASTS = ("tensor.cast", "bufferization.to_buffer")


def bufferize_unranked(function: Operation) -> None:
    types = signature(function)
    if any(isinstance(each, UnrankedTensorType) for each in (*types.inputs, *types.results)):
        inputs, results = tuple(map(_buffer, types.inputs)), tuple(map(_buffer, types.results))
        function.attributes["function_type"] = ir.TypeAttr(ir.FunctionType(inputs, results))
    unranked = []
    for op in function.walk():
        blocks = [block for region in op.regions for block in region.blocks]
        values = [*op.results, *(argument for block in blocks for argument in block.arguments)]
        unranked += [value for value in values if isinstance(value.type, UnrankedTensorType)]
    affected = {user: None for value in unranked for user in value.users}
    affected |= {value.op: None for value in unranked if value.op}
    for value in unranked:
        value.type = _buffer(value.type)
    for op in affected:
        _rewrite(op)


def _buffer(type_: ir.Type) -> ir.Type:
    return ir.UnrankedMemRefType(type_.element) if isinstance(type_, UnrankedTensorType) else type_


def _rewrite(op: Operation) -> None:
    """The op's unranked operands and results are memrefs already."""
    if op.name in _ON_MEMREFS:
        op.name = _ON_MEMREFS[op.name]
    elif op.name in _CASTS:
        builder, value, wanted = ir.Builder.ahead_of(op), op.operands[0], op.result.type
        if isinstance(value.type, ir.TensorType):
            value = bufferization.to_buffer(builder, value)
        if isinstance(wanted, ir.TensorType):
            ranked = ir.MemRefType(wanted.shape, wanted.element)
            value = bufferization.to_tensor(builder, builder.value("memref.cast", [value], ranked))
        elif value.type is not wanted:
            value = builder.value("memref.cast", [value], wanted)
        op.replace_with([value])
    elif not op.name.startswith(("func.", "scf.", "cf.", "arith.select")):
        raise op.unsupported("needs the rank of its tensors; tensor.cast can give it one")
