"""The `math` dialect, and the functions that build its ops."""

from spirvana.dialects.math.build import *  # noqa: F403
from spirvana.dialects.math.ops import dialect as dialect
