"""Typed builders for `bufferization`."""

from spirvana import ir
from spirvana.dialects.common.building import flags
from spirvana.ir import Builder, Operation, Value


def to_tensor(
    builder: Builder, memref: Value, restrict: bool = True, writable: bool = False
) -> Value:
    source = memref.type_as(ir.MemRefType)
    type_ = ir.TensorType(source.shape, source.element)
    promises = flags(restrict=restrict, writable=writable)
    return builder.value("bufferization.to_tensor", [memref], type_, **promises)


def to_buffer(builder: Builder, tensor: Value, read_only: bool = False) -> Value:
    source = tensor.type_as(ir.TensorType)
    type_ = ir.MemRefType(source.shape, source.element)
    return builder.value("bufferization.to_buffer", [tensor], type_, **flags(read_only=read_only))


def materialize_in_destination(builder: Builder, source: Value, dest: Value) -> Operation:
    """The op has a result if `dest` is a tensor."""
    name = "bufferization.materialize_in_destination"
    if isinstance(dest.type, ir.TensorType):
        return builder.create(name, [source, dest], [dest.type])
    return builder.create(name, [source, dest], (), flags(writable=True))
