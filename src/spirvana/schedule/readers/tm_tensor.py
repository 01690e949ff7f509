"""The ops of torch-mlir's `tm_tensor` dialect, as lazy tensors."""

from spirvana.schedule.readers.attention import attention
from spirvana.schedule.readers.scan import scan
from spirvana.schedule.readers.scatter import scatter
from spirvana.schedule.readers.sorting import sort, topk

TM_TENSOR_OPS = {f"tm_tensor.{op.__name__}": op for op in (attention, scan, scatter, sort, topk)}
