"""TOSA 1.0, the Tensor Operator Set Architecture, as MLIR 22 spells it."""

from spirvana.dialects.tosa import ops  # noqa: F401  (defines the ops)
from spirvana.dialects.tosa.syntax import dialect

__all__ = ["dialect"]
