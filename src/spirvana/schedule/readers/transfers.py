"""Moves the `vector` ops that read and write tensors onto buffers, where the host can run them.

%r = vector.transfer_write %v, %t[%i]       %b = bufferization.to_buffer %t
                                        →   vector.transfer_write %v, %b[%i]
                                            %r = bufferization.to_tensor %b
"""

from spirvana.dialects import bufferization
from spirvana.ir import Builder, Operation, TensorType


def move_to_buffer(op: Operation) -> None:
    """For a transfer, gather or scatter on a tensor, which may be the one op of a `vector.mask`."""
    outer = op.parent if op.parent and op.parent.name == "vector.mask" else op
    builder, base = Builder.ahead_of(outer), op.operand("base")
    writes = isinstance(op.result.type, TensorType)
    buffer = bufferization.to_buffer(builder, base, read_only=not writes)
    op.set_operands([buffer if value is base else value for value in op.operands])
    if not writes:
        return
    outer.result.replace_all_uses_with(bufferization.to_tensor(Builder.after(outer), buffer))
    if outer is not op:
        outer.body.terminator.set_operands(())
    op.results, outer.results = [], []
