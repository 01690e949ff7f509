"""All the ONNX ops that have a translation of their own.

A translation takes a `Node`. It gives a value, a tuple of values, or `NotImplemented` to have the
op's function body used. An op outside the default domain has that in front: `com.microsoft.Gelu`.
"""

from spirvana.frontends.onnx.ops import (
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

_FAMILIES = (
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
OPS = {name: translator for family in _FAMILIES for name, translator in family.OPS.items()}
