"""StableHLO, the dialect that JAX prints: <https://openxla.org/stablehlo/spec>."""

from spirvana.dialects.stablehlo import ops  # noqa: F401  (defines the ops)
from spirvana.dialects.stablehlo.attributes import dialect

__all__ = ["dialect"]
