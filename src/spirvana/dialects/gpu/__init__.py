"""The `gpu` dialect."""

from spirvana.dialects.gpu import device, host, kernels
from spirvana.dialects.gpu.kernels import attributions
from spirvana.dialects.gpu.types import (
    ADDRESS_SPACE,
    TOKEN,
    LoopMappingAttr,
    MMAMatrixType,
    dialect,
)

__all__ = [
    "ADDRESS_SPACE",
    "TOKEN",
    "LoopMappingAttr",
    "MMAMatrixType",
    "attributions",
    "device",
    "dialect",
    "host",
    "kernels",
]
