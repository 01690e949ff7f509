"""Old homes of two functions."""

from spirvana.dialects.scf import for_nest
from spirvana.transforms.loops.bounds import upper_bound

__all__ = ["for_nest", "upper_bound"]
