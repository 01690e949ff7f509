"""How source scalars and vectors are held in SPIR-V, and exact arithmetic on them."""

from spirvana.lowering.numbers.values import Numbers

__all__ = ["Numbers"]
