"""The translations of ONNX's ops. Importing this package enters them in `node.OPS`."""

from spirvana.frontends.onnx.ops import (  # noqa: F401
    casts,
    control,
    creation,
    detection,
    elementwise,
    indexing,
    microsoft,
    normalization,
    products,
    quantized,
    recurrent,
    reductions,
    resize,
    sampling,
    sequences,
    shapes,
    signals,
    windows,
)
